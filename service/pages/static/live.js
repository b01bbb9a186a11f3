// While something on the page is still changing, fetch the page again and swap in its content.
async function refresh() {
  if (!document.querySelector("[data-live]")) return;
  try {
    // Not location.href, which fetch refuses when it holds a password.
    const reply = await fetch(location.origin + location.pathname + location.search);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const [shown, fresh] = [document, page].map((root) => root.querySelector("main"));
    if (fresh && fresh.innerHTML !== shown.innerHTML) shown.replaceWith(fresh);
  } finally {
    setTimeout(refresh, 1000);
  }
}
setTimeout(refresh, 1000);
