// In one process, so that Chromium starts once.

import "./verdict.js";
import "./placement.js";
import "./charts.js";
