# After Wilensky, NetLogo's "Fire" (1997).
name: forestfire
description: A fire starts along one edge, and crosses the forest only if the trees are dense enough.
params: {width: 100, height: 100, density: 0.65}
grid: {width: width, height: height, neighbours: von_neumann}
layers:
  tree: {type: u8, fill: "chance(density) ? (cell.x == 0 ? 2 : 1) : 0"} # 1 green, 2 burning, 3 burnt
processors:
  - name: burn
    do: if tree == 2 then tree = 3 else if tree == 1 and any(tree == 2 within 1) then tree = 2
metrics: {green: count(tree == 1), burning: count(tree == 2), burnt: count(tree == 3)}
view: {colour: tree, palette: {clear: "#e9e2cd", green: "#3f8f4c", burning: "#ff5a1f", burnt: "#3a3230"}}
