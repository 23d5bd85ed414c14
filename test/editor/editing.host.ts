// One editor serves both suites.
import "./review.host.ts";
import "./workspace.host.ts";
