// Calling the service, and making elements in which users' text stays text.

export const UNREACHABLE = "The service did not answer. Check that it is running, and try again.";

// fetch refuses a relative address when the page's own holds a password.
export const address = (path) => location.origin + path;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const parsePage = (text) => new DOMParser().parseFromString(text, "text/html");

// The error in a refusal, whether that is a problem, one of our pages or a proxy's.
export function refusal(status, text) {
  try {
    const { detail, code } = JSON.parse(text);
    return Object.assign(new Error(detail), { code });
  } catch {
    const shown = parsePage(text).querySelector("main .error, main h1")?.textContent;
    return new Error(shown ?? `The service answered ${status}. Try again shortly.`);
  }
}

export async function call(method, path, body, headers) {
  const reply = await fetch(address(path), { method, body, headers }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!reply.ok) throw refusal(reply.status, await reply.text());
  return reply;
}

export async function fetchPart(path, method = "GET") {
  return [...parsePage(await (await call(method, path)).text()).body.childNodes];
}

export const figure = (value) => String(+value.toPrecision(5));
