// Where the user is, as in `#collection=tickets&view=search&text=printer+jams&radius=20`.
// Browsers do not send a fragment, so queries stay out of proxies' logs.

const LONGEST_TEXT_IN_URL = 1000; // a longer one is kept in the history entry

const changes = new EventTarget();

const listed = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const currentRoute = () => ({ ...listed(), ...history.state?.unlisted });

export function href(route) {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value != null && value !== ""))}`;
}

export function go(route, { replace = false } = {}) {
  const unlisted = route.text?.length > LONGEST_TEXT_IN_URL ? { text: route.text } : null;
  const url = href(unlisted ? { ...route, text: null } : route);
  remember({ scroll: scrollY });
  if (replace || (url === location.hash && !unlisted)) history.replaceState({ unlisted }, "", url);
  else history.pushState({ unlisted }, "", url);
  changes.dispatchEvent(new Event("change"));
}

/** Record a change that the view has already made. It adds no step to the history. */
export function amend(parts) {
  history.replaceState(history.state, "", href({ ...listed(), ...parts }));
}

/** Note something about this visit, for when the user comes back to it. */
export const remember = (notes) => history.replaceState({ ...history.state, ...notes }, "");

export const remembered = () => history.state ?? {};

export function onRoute(listener) {
  changes.addEventListener("change", listener);
  addEventListener("popstate", listener);
  listener();
}

// The browser would restore the position before there are results to scroll through.
history.scrollRestoration = "manual";

addEventListener("click", (event) => {
  if (event.target.closest("a[href^='#']")) remember({ scroll: scrollY });
});
