// Requests to the server. A failure is thrown as an Error whose message is meant for the user.

import { askForEncoding } from "./encoding-dialog.js";

const HTTP_UNSUPPORTED_MEDIA_TYPE = 415; // the file's encoding is unclear
const SIGNATURE_BYTES = 16;
export const SERVER_UNAVAILABLE_MESSAGE =
  "The workbench has stopped. Your work is saved: run `decifra serve` again, and open the address that it prints.";

/**
 * Request `/api/${path}` and return the response. A `body` other than a Blob is sent as JSON.
 * The error for an unsuccessful response has its HTTP `status`.
 */
export async function sendRequest(path, { method = "GET", query = {}, body } = {}) {
  const isJson = body && !(body instanceof Blob);
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: { "content-type": isJson ? "application/json" : "application/octet-stream" },
  }).catch(() => {
    throw new Error(SERVER_UNAVAILABLE_MESSAGE);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message =
    error ?? `Internal error in decifra (HTTP ${response.status}). Your earlier work is saved.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const requestJson = async (path, options) => (await sendRequest(path, options)).json();

/** The server's constants: languages, confidence levels, glyphs and limits. */
export const config = await requestJson("config");

/** Return the first bytes of `file` as text, which identify some formats. */
export const readSignature = (file) => file.slice(0, SIGNATURE_BYTES).text();

/** Post `file` to `path`, and return the JSON response. `role` is "text", "key", "image" or "project". */
export async function uploadFile(path, file, role, query = {}) {
  const maxBytes = config.max_bytes[role];
  if (file.size > maxBytes) {
    throw new Error(`${file.name}: the file is larger than ${maxBytes / 1e6} MB`);
  }
  // If fetch failed to read the file, that would look like an unavailable server.
  await readSignature(file).catch(() => {
    throw new Error(`${file.name}: a directory, or a file that cannot be read`);
  });
  const post = (fields) =>
    requestJson(path, { method: "POST", body: file, query: { ...query, ...fields } });
  return post({ role, file: file.name }).catch(async (error) => {
    const encoding = error.status === HTTP_UNSUPPORTED_MEDIA_TYPE && (await askForEncoding(error));
    if (!encoding) throw error;
    return post({ role, file: file.name, encoding });
  });
}
