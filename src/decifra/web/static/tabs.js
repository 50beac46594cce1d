// The tabs of the main pane. Only the active tab's panel is rendered.

import { $, clearMessage, createChangeDetector } from "./dom.js";
import { onRender, project, renderPage } from "./project.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const getPanelId = (tab) => tab.getAttribute("aria-controls");
let activePanelId = null;

export function showTab(panelId) {
  if (panelId === activePanelId) return;
  activePanelId = panelId;
  for (const tab of tabs) {
    const isActive = getPanelId(tab) === panelId;
    Object.assign(tab, { ariaSelected: isActive, tabIndex: isActive ? 0 : -1 });
    Object.assign($(`#${getPanelId(tab)}`), { hidden: !isActive, ariaLabel: tab.textContent });
  }
  renderPage();
}

/** Call `renderPanel` with the state when the panel `panelId` is active and out of date. */
export function onPanelRender(panelId, renderPanel) {
  const hasChanged = createChangeDetector();
  onRender((state) => {
    if (activePanelId === panelId && hasChanged(project.text.renderKey, project.view.name)) {
      renderPanel(state);
    }
  });
}

for (const [index, tab] of tabs.entries()) {
  tab.onclick = () => {
    clearMessage();
    showTab(getPanelId(tab));
  };
  tab.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const nextTab = tabs.at((index + step) % tabs.length);
    nextTab.focus();
    nextTab.click();
  };
}
showTab("interlinear");
