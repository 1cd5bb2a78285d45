export const $ = (id) => document.getElementById(id);

/** Makes an element. The text is never read as HTML. */
export function make(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

/** Rewrites an element only if its text changes, or screen readers would repeat it. */
export function show(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}
