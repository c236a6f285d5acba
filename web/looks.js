// Decides how a world is drawn, from its fields, its model's hints and the user's choices.

// Worked out from the heading. No field has a name in brackets.
export const SPEED = "(speed)";
export const DIRECTION = "(direction)";

// Worked out from a network's links.
export const LAYOUT = ["(layout) x", "(layout) y"];

export const CELL = ["cell__x", "cell__y"];

/** @type {(component: string, field: string) => string} */
export const columnOf = (component, field) =>
  `${component.toLowerCase()}__${field.replaceAll(".", "__")}`;

/** @type {(members: object | undefined) => boolean} */
const hasAny = (members) => Object.keys(members ?? {}).length > 0;

/**
 * Whatever holds one number, and whether that is whole: the id, fields such as position__x, and tags.
 * @param {Model} model
 */
export function numericColumns(model) {
  const columns = new Map([["entity_id", true]]);
  const layers = Object.entries(model.layers ?? {}).map(([name, value]) => [name, { value }]);
  /** @type {Model["components"]} */
  const ofCells = layers.length
    ? { ...Object.fromEntries(layers), Cell: { x: "i32", y: "i32" } }
    : {};
  if (hasAny(model.networks)) for (const name of LAYOUT) columns.set(name, false);
  for (const [component, fields] of Object.entries({ ...model.components, ...ofCells })) {
    if (Object.keys(fields).length === 0) columns.set(component, true);
    for (const [field, declared] of Object.entries(fields)) {
      const type = typeof declared === "string" ? declared : declared.type;
      if (type === "text" || type.includes("[")) continue;
      columns.set(columnOf(component, field), !type.startsWith("f"));
    }
  }
  return columns;
}

/**
 * The numbers of an enum's labels, if the column is one.
 * @param {Model} model
 * @param {string} column
 */
export function labelsOf(model, column) {
  for (const [component, fields] of Object.entries(model.components)) {
    for (const [field, declared] of Object.entries(fields)) {
      if (typeof declared !== "string" && columnOf(component, field) === column)
        return declared.labels;
    }
  }
  return undefined;
}

/** @type {(width: number, height: number, from?: number) => Box} */
const boxOf = (width, height, from = 0) => ({
  left: from,
  right: from + width,
  bottom: from,
  top: from + height,
});

/** @param {Row} params */
const gridOf = ({ width, height }) => boxOf(width, height, -0.5);

/**
 * What the bundled models' fields cannot tell, such as that grass lies under sheep.
 * @type {Record<string, {needs: string[], look: (model: Row) => Partial<Look>}>}
 */
const BUNDLED = {
  arena: {
    needs: ["Enemy", "Player", "Projectile", "Collider"],
    look: ({ resources: { Walls } }) => ({
      edges: Walls && boxOf(2 * Walls.reach, 2 * Walls.reach, -Walls.reach),
      colour: "none",
      layers: [
        { component: "Enemy", shape: "dot", ink: "red", radius: "collider__radius" },
        { component: "Player", shape: "diamond", ink: "blue", radius: "collider__radius" },
        { component: "Projectile", shape: "dot", ink: "yellow", radius: "collider__radius" },
      ],
    }),
  },
  boids: {
    needs: ["Heading"],
    look: ({ params }) => ({ edges: boxOf(params.width, params.height), colour: DIRECTION }),
  },
  cartpole: {
    needs: ["Cart"],
    // The edges are those of the states in which the pole has not yet fallen.
    look: ({ params: { track, tilt } }) => {
      const lean = (tilt * Math.PI) / 180;
      return { edges: { left: -track, right: track, bottom: -lean, top: lean }, trails: true };
    },
  },
  nbody: {
    needs: ["Mass"],
    look: () => ({
      colour: "entity_id",
      trails: true,
      layers: [{ shape: "dot", weight: "mass__value" }],
    }),
  },
  schelling: { needs: ["Resident"], look: ({ params }) => ({ edges: gridOf(params) }) },
  wolfsheep: {
    needs: ["Grass", "Sheep", "Wolf"],
    look: ({ params }) => ({
      edges: gridOf(params),
      colour: "none",
      layers: [
        {
          component: "Grass",
          shape: "cell",
          ground: { column: "grass__countdown", most: params.regrowth },
        },
        { component: "Sheep", shape: "dot", ink: "wool", radius: 0.3 },
        { component: "Wolf", shape: "diamond", ink: "fur", radius: 0.32 },
      ],
    }),
  },
};

/**
 * A user's own model may share a bundled one's name, so its components must agree too.
 * @param {Model} model
 */
function bundledLook(model) {
  const known = Object.hasOwn(BUNDLED, model.name) && BUNDLED[model.name];
  return known && known.needs.every((name) => name in model.components) ? known.look(model) : {};
}

/**
 * @param {string[]} names
 * @param {RegExp} pattern of a column that ends in x
 * @returns {[string, string] | undefined} it and its y
 */
function findPair(names, pattern) {
  const yOf = (/** @type {string} */ x) => `${x.slice(0, -1)}y`;
  const x = names.find((name) => pattern.test(name) && names.includes(yOf(name)));
  return x ? [x, yOf(x)] : undefined;
}

/** @param {Model} model */
function edgesOfSpace({ grid, space, params }) {
  const { width, height } = grid ?? space ?? {};
  const [across, up] = [width, height].map((size) => Number(params[size ?? ""] ?? size));
  return boxOf(across, up, grid ? -0.5 : 0);
}

/**
 * A grid's cells, and its agents over them.
 * @param {Model} model
 * @returns {Partial<Look>}
 */
function gridLook({ grid, layers, view }) {
  const [first] = Object.keys(layers ?? {});
  const column = view.ground ?? (first && columnOf(first, "value"));
  if (!grid?.x) return { colour: view.colour ?? column };
  const spreads = String(grid.capacity) !== "1";
  /** @type {Layer} */
  const agents = { shape: "dot", radius: spreads ? 0.24 : 0.4, ink: column ? "fur" : undefined };
  if (!column) return spreads ? { spreads, layers: [agents] } : {};
  const ground = { column, stops: view.ground_palette };
  return {
    spreads,
    hasCells: true,
    layers: [{ component: "Cell", shape: "cell", ground }, agents],
  };
}

/**
 * @param {Model} model
 * @param {{x: string, y: string, colour: string}} chosen by the user; "" leaves it to the model
 * @returns {Look}
 */
export function lookOf(model, chosen) {
  const columns = numericColumns(model);
  const names = [...columns.keys()];
  /** @param {(string | undefined)[]} wishes */
  const first = (...wishes) => wishes.find((name) => name && columns.has(name));
  const fields = names.filter((name) => name.includes("__"));
  const anyTwo = fields.length > 1 ? fields : ["entity_id", ...fields];
  const hasLinks = hasAny(model.networks);
  const directed = Object.keys(model.networks ?? {}).filter(
    (name) => model.networks?.[name]?.directed,
  );
  const pair =
    findPair(names, /^pos\w*__x$/) ??
    findPair(names, /__pos\w*__x$/) ??
    findPair(names, /__x$/) ??
    (hasLinks ? LAYOUT : anyTwo);
  const space = model.grid ?? model.space;
  const [spaceX, spaceY] = (space && !space.x ? CELL : [space?.x, space?.y]).map((name) =>
    name?.replace(/^(\w+)\.([\w.]+)$/, (_, component, field) => columnOf(component, field)),
  );
  const ownX = first(model.view.x, spaceX, pair[0]) ?? "entity_id";
  const ownY = first(model.view.y, spaceY, pair[1]) ?? "entity_id";
  const x = first(chosen.x) ?? ownX;
  const y = first(chosen.y) ?? ownY;

  const isOwn = x === ownX && y === ownY;
  const isMap = x !== y && (x.slice(0, -1) === y.slice(0, -1) || (x === spaceX && y === spaceY));
  const heading = findPair(names, /^(heading|vel|velocity|direction)__[vd]?x$/);
  const isGrid = isMap && columns.get(x) && columns.get(y);
  /** @type {Layer["shape"]} */
  const shape = isGrid ? "cell" : isOwn && isMap && heading ? "arrow" : "dot";
  const radius = isOwn && isMap ? names.find((name) => name.endsWith("__radius")) : undefined;
  const {
    colour: ownColour,
    edges = edgesOfSpace(model),
    layers = [{ shape, radius }],
    ...rest
  } = !isOwn ? {} : model.grid ? gridLook(model) : bundledLook(model);

  const colours = ["none", ...(heading ? [SPEED, DIRECTION] : []), ...names];
  // A hint names a tag in lower case.
  const hinted = names.find((name) => name.toLowerCase() === model.view.colour?.toLowerCase());
  const wishes = [
    chosen.colour,
    ownColour,
    hinted,
    heading?.[0].startsWith("vel") ? SPEED : DIRECTION,
  ];
  const colour = wishes.find((name) => name && colours.includes(name)) ?? "none";
  const ofCells = [
    ...Object.keys(model.layers ?? {}),
    "Cell",
    layers[0].ground && layers[0].component,
  ];
  return {
    x,
    y,
    colour,
    colourIsOfCells: ofCells.some((name) => name && colour.startsWith(columnOf(name, ""))),
    colourIsTag: Object.hasOwn(model.components, colour),
    colourIsWhole: columns.get(colour) ?? false,
    labels: labelsOf(model, colour),
    palette: colour === hinted ? model.view.palette : undefined,
    isMap,
    heading,
    network: hasLinks ? { directed } : undefined,
    edges: isOwn && edges.right > edges.left && edges.top > edges.bottom ? edges : undefined,
    // What belongs to no named layer is still drawn.
    layers: layers.every((layer) => layer.component) ? [...layers, { shape: "dot" }] : layers,
    ...rest,
  };
}
