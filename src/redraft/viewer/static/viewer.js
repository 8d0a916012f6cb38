// Keyboard shortcuts, and pages that keep themselves up to date. Every page works without this.
// It loads before the page shows, so that no early key or typed text is missed.
document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (field) {
    if (event.key === "Escape") field.blur();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
      const button = field.form?.querySelector(`button[value="${field.name}"]`);
      if (button || field.matches("input")) field.form?.requestSubmit(button);
    }
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});

// The second half of a double click would land on the next page's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// What a reviewer has typed outlives a reload, a skip and a viewer that was down.
const keyOf = (field) => `${field.form.dataset.keep}/${field.name}`;
document.addEventListener("input", ({ target }) => {
  if (target.form?.dataset.keep) sessionStorage.setItem(keyOf(target), target.value);
});

function selectorOf(element) {
  if (element.id) return `#${element.id}`;
  if (element.matches("summary")) return `#${element.parentElement.id} > summary`;
  const attribute = ["href", "formaction"].find((name) => element.hasAttribute(name));
  return attribute && `[${attribute}="${CSS.escape(element.getAttribute(attribute))}"]`;
}

function replace(current, fresh) {
  const focused = current.contains(document.activeElement) && selectorOf(document.activeElement);
  for (const { id, open } of current.querySelectorAll("details")) {
    fresh.querySelector(`#${id}`)?.toggleAttribute("open", open);
  }
  current.replaceWith(fresh);
  if (focused) fresh.querySelector(focused)?.focus({ preventScroll: true });
  document.getElementById("review")?.scrollIntoView({ block: "end" });
}

let shown;

async function refresh() {
  const current = document.querySelector("#live[data-live]");
  if (!current) return;
  try {
    if (document.hidden) return;
    const reply = await fetch(location.href);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("live");
    if (!fresh || fresh.outerHTML === shown) return;
    shown = fresh.outerHTML;
    replace(current, fresh);
  } catch {
    // The viewer may be restarting; the next turn tries again.
  } finally {
    setTimeout(refresh, 1000);
  }
}

document.addEventListener("DOMContentLoaded", () => {
  for (const field of document.querySelectorAll("[data-keep] textarea")) {
    field.value = sessionStorage.getItem(keyOf(field)) ?? field.value;
  }
  document.getElementById("unsent")?.scrollIntoView({ block: "center" });
  shown = document.getElementById("live")?.outerHTML;
  setTimeout(refresh, 500);
});
