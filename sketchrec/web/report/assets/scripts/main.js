// The order of the report's sections. A section without content is left out.

import { renderBreakdowns } from "breakdowns";
import { renderCodebooks } from "codebook";
import { renderConfusion } from "confusion";
import { renderCorrespondences } from "correspondences";
import { renderCurves } from "curves";
import { defaultMethod, methods, report } from "data";
import { createHtml } from "dom";
import { renderErrors } from "errors";
import { renderOverview } from "overview";
import { renderResults } from "results";
import { renderReview } from "review";
import { renderStages } from "stages";
import { renderSuspects } from "suspects";
import { renderViewer } from "viewer";
import { createTabs } from "widgets";

function addSection(id, title, content) {
  if (!content) return;
  const heading = id !== "overview" && createHtml("h2", {}, title);
  document.querySelector("main").append(createHtml("section", { id }, heading, content));
  document.querySelector("nav").append(createHtml("a", { href: `#${id}` }, title));
}

const renderByMethod = (render) => createTabs(methods, render, defaultMethod);
const hasMetrics = report.metrics !== null;

addSection("overview", "Overview", renderOverview());
addSection("review", "Review", renderByMethod(renderReview));
addSection("results", "Results", !report.is_evaluation && renderByMethod(renderResults));
addSection("curves", "Curves", hasMetrics && renderCurves());
addSection(
  "classes",
  "Classes and writers",
  hasMetrics && renderByMethod((method) => [renderConfusion(method), renderBreakdowns(method)]),
);
addSection("errors", "Errors", hasMetrics && renderByMethod(renderErrors));
addSection("viewer", "Sketch viewer", renderViewer());
addSection("suspects", "Suspected label errors", hasMetrics && renderSuspects());
addSection("codebook", "Codebook", renderCodebooks());
addSection("correspondences", "Correspondences", renderCorrespondences());
addSection("stages", "Stages", renderStages());
