// The home page: the list of projects, and new projects from pasted text or an example.

import { config, requestJson } from "./api-client.js";
import { $, createButton, createCard, createElement, showError } from "./dom.js";
import { formatCount } from "./formatting.js";

const EXAMPLES = [
  {
    fileName: "dispatch.txt",
    title: "A dispatch in numbers",
    description: "English, with several codes for each letter, and cleartext around them",
  },
  {
    fileName: "signs.txt",
    title: "A recipe in signs",
    description: "Latin, in Greek, Cyrillic and astronomical signs",
  },
  {
    fileName: "digits.txt",
    title: "A stream of digits",
    description: "German, with nothing to show where a code ends",
  },
];

async function moveProject(entry, isRemoved) {
  const path = `projects/${encodeURIComponent(entry.name)}`;
  try {
    if (isRemoved) await requestJson(`${path}/restore`, { method: "POST" });
    else await requestJson(path, { method: "DELETE" });
    $("#removed-projects").open = true;
    await renderProjectList();
  } catch (error) {
    showError(error);
  }
}

function describeProject(entry) {
  const omittedCount = entry.text_count - entry.text_names.length;
  const details = [
    entry.text_names.join(", ") + (omittedCount ? ` and ${omittedCount} more` : ""),
    formatCount(entry.pin_count, "pin"),
    new Date(entry.modified_time * 1000).toLocaleString(undefined, {
      dateStyle: "medium",
      timeStyle: "short",
    }),
  ];
  return details.join(" · ");
}

/** Create the list items for `entries`. Equal titles are followed by their file names. */
function createProjectItems(entries, isRemoved) {
  const entriesByTitle = Map.groupBy(entries, (entry) => entry.title);
  const verb = isRemoved ? "Restore" : "Remove";
  return entries.map((entry) => {
    if (entry.error) return createElement("li", { className: "hint" }, entry.error);
    const isAmbiguous = entriesByTitle.get(entry.title).length > 1;
    const title = isAmbiguous ? `${entry.title} (${entry.name})` : entry.title;
    return createElement(
      "li",
      {},
      isRemoved
        ? createElement("strong", {}, title)
        : createElement("a", { href: `#${encodeURIComponent(entry.name)}` }, title),
      createElement("span", { className: "hint" }, describeProject(entry)),
      createButton(verb, () => moveProject(entry, isRemoved), { ariaLabel: `${verb} ${title}` }),
    );
  });
}

export async function renderProjectList() {
  const [entries, removedEntries] = await Promise.all(
    [false, true].map((isRemoved) => requestJson("projects", { query: { is_removed: isRemoved } })),
  );
  $("#projects").hidden = !entries.length;
  $("#projects ul").replaceChildren(...createProjectItems(entries, false));
  $("#removed-projects").hidden = !removedEntries.length;
  $("#removed-projects ul").replaceChildren(...createProjectItems(removedEntries, true));
}

/** Set up the home page. `importFiles` is called with the files of a new project. */
export function initializeHomePage(importFiles) {
  $("#projects-directory").textContent = config.projects_directory;
  $("#paste").onsubmit = (event) => {
    event.preventDefault();
    importFiles([new File([$("#pasted-text").value], "Pasted text")]);
  };
  for (const { fileName, title, description } of EXAMPLES) {
    const onclick = async () => {
      const response = await fetch(`/static/examples/${fileName}`);
      importFiles([new File([await response.blob()], title)]);
    };
    $("#examples").append(createCard(title, description, { onclick }));
  }
}
