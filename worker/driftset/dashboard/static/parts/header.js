// Stays in view, so that a warning is seen wherever the page is scrolled to.

import { choose, chosen, hrefOfPage } from "../address.js";
import { zoneName } from "../format.js";
import { html } from "../html.js";

export function Header({ view, status, held, onPause }) {
  const alarm = ["warning", "failure"].includes(status.level);
  const switchZone = () => choose({ zone: chosen.zone ? null : "utc", page: chosen.page });
  return html`<header>
    <div class="bar">
      <nav aria-label="Breadcrumb">
        <a class="brand" href=${hrefOfPage({})}>
          <img src="static/icon.svg" alt="" width="26" height="26" />
          <span>${view?.app ?? "driftset"}</span>
        </a>
        <h1><bdi>${chosen.stream ?? "All streams"}</bdi></h1>
      </nav>
      <span id="status" class=${status.level} role="status" title=${status.detail}>
        ${status.title}
      </span>
      <button class="control" aria-pressed=${held} onClick=${onPause}>
        ${held ? "Paused" : "Pause"}
      </button>
      <button class="control" aria-pressed=${"zone" in chosen} onClick=${switchZone}
        title=${`Times are in ${zoneName()}`}>UTC</button>
    </div>
    ${
      alarm &&
      html`<p id="alarm" class=${status.level}><b>${status.title}.</b> ${status.detail}</p>`
    }
  </header>`;
}
