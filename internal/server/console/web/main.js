// Signs in, then shows the page that the address names.

import { currentAddress } from "./address.js";
import { request, signOut } from "./api.js";
import { byId } from "./dom.js";
import { reason } from "./format.js";
import { showOutage, showStatus } from "./header.js";
import { MapPage } from "./map/page.js";
import { Poller } from "./poller.js";
import { QueuePage } from "./queue/page.js";
import { isUnauthorized, signIn } from "./signin.js";

// The status costs the server next to nothing, so its lateness is the first sign of trouble.
const statusTimeout = 4000; // ms

let started = false;

/** @param {Status} status */
function start(status) {
  const pages = { map: new MapPage(status), queue: new QueuePage() };
  const navigate = () => {
    const { page, name } = currentAddress();
    for (const id of /** @type {const} */ (["map", "queue"])) {
      byId(`${id}-page`).hidden = id !== page;
      byId(`nav-${id}`).ariaCurrent = id === page ? "page" : null;
      if (id !== page) pages[id].hide();
    }
    document.title = `${page === "map" ? "Map" : "Queue"} · latlng`;
    pages[page].show(name);
  };
  byId("nav").hidden = false;
  addEventListener("hashchange", navigate);
  navigate();
}

/** @param {AbortSignal} signal */
async function checkStatus(signal) {
  /** @type {Status} */
  const status = await request("status", { signal, timeout: statusTimeout });
  showOutage("");
  showStatus(status);
  if (!started) {
    started = true;
    start(status);
  }
}

/** @param {unknown} error */
async function recover(error) {
  if (!isUnauthorized(error)) {
    showOutage(reason(error));
  } else if (started) {
    signOut();
  } else {
    statusPoller.stop();
    showOutage("");
    await signIn();
    statusPoller.restart();
  }
}

const statusPoller = new Poller(2000, checkStatus, recover);
statusPoller.restart();
