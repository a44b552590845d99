// The time per stage and the parameters of the run.

import { report } from "data";
import { formatSeconds } from "format";
import { createBar, createCard, createGrid, createNote, createTable } from "widgets";

const PAGE_SIZE = 12;

function createStageTimes() {
  const stages = report.description.stages.toSorted((first, second) => second.seconds - first.seconds);
  const renderTime = (seconds, stage) =>
    createBar(
      seconds / (stages[0].seconds || 1),
      formatSeconds(seconds),
      stage.is_cached ? "#b6bfcd" : undefined,
    );
  const columns = [
    { title: "Stage", isText: true, getValue: (stage) => stage.stage },
    { title: "Source", isText: true, getValue: (stage) => (stage.is_cached ? "cached" : "computed") },
    { title: "Time", getValue: (stage) => stage.seconds, render: renderTime },
  ];
  return createCard(
    "Time per stage",
    createTable(columns, stages, PAGE_SIZE),
    createNote("Times are summed over workers. A cached stage shows the time of its computation."),
  );
}

function createParameters() {
  const { parameters, seed, box_margin: boxMargin } = report.description;
  const rows = Object.entries(parameters).flatMap(([step, values]) =>
    Object.entries(values)
      .filter(([name]) => !name.endsWith("constants"))
      .map(([name, value]) => [step, name, JSON.stringify(value)]),
  );
  const columns = ["Step", "Parameter", "Value"].map((title, index) => ({
    title,
    isText: true,
    getValue: (row) => row[index],
  }));
  return createCard(
    "Parameters",
    createTable(columns, rows, PAGE_SIZE),
    createNote(`Seed ${seed}, box margin ${boxMargin}.`),
  );
}

export const renderStages = () => createGrid(createStageTimes(), createParameters());
