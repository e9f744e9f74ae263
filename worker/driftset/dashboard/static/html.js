// Templates for Preact 10.29.8, through htm 3.1.1. Both are in vendor/ as their makers built them.
// A value enters a template as text, never as markup.

import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export { render } from "./vendor/preact.js";
export const html = htm.bind(h);
