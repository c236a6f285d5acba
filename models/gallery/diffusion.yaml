# The heat equation by finite differences, as in NetLogo's "Heat Diffusion" (Wilensky, 1998).
name: diffusion
description: Heat spreads out from a hot disc and a few sparks, and none is lost.
params: {width: 100, height: 100, rate: 0.2, hot_spots: 0.002}
grid: {width: width, height: height, wrap: true, neighbours: von_neumann}
layers:
  heat: {type: f64, fill: "chance(hot_spots) or hypot(cell.x - width / 2, cell.y - height / 2) < width / 5 ? 1000 : 0"}
processors:
  - {name: spread, do: heat += rate * (sum(heat within 1) - 4 * heat)}
metrics: {total: sum(heat), hottest: max(heat)}
view: {colour: heat, palette: ["#1b1f4a", "#d6455d", "#ffd84d"]}
