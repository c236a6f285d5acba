// The replies that the viewer reads (docs/rest.md), and the shapes that its modules share.

interface World {
  world_id: string;
  name: string;
  tick: number;
  entity_count: number;
  hash: string;
  parent_id: string | null;
  forked_at: number | null;
  first_tick: number;
  last_tick: number;
  dropped_ticks: number | null;
  model: string | null;
  seed: number | bigint;
  history: string;
  running: boolean;
}

/** A model file, with the world's present resources. */
interface Model {
  name: string;
  description?: string;
  params: Record<string, unknown>;
  components: Record<string, Record<string, string | { type: string; labels?: Labels }>>;
  space?: { x: string; y: string; width?: number | string; height?: number | string };
  grid?: { x?: string; y?: string; width: string; height: string; capacity?: string };
  layers?: Record<string, string | { type: string }>;
  networks?: Record<string, unknown>;
  metrics: Record<string, string>;
  view: {
    x?: string;
    y?: string;
    colour?: string;
    palette?: Palette;
    ground?: string;
    ground_palette?: string[];
  };
  resources: Record<string, Record<string, any>>;
}

/** The number of each label of an enum. */
type Labels = Record<string, number>;

/** The stops of a ramp, or a named colour for each value from 0 up. */
type Palette = string[] | Record<string, string>;

interface Actor {
  name: string;
  roles: string[];
  world_id: string | null;
}

interface Command {
  id: string;
  type: string;
  payload: unknown;
  tick: number;
  actor: string;
  status: string;
  applied_tick: number | null;
  error: string | null;
}

type Row = Record<string, any>;

interface Box {
  left: number;
  right: number;
  bottom: number;
  top: number;
}

/** One kind of entity, and its mark. Later layers are drawn over earlier ones. */
interface Layer {
  shape: "cell" | "dot" | "diamond" | "arrow";
  /** The entities that have this component. Without it, all of them. */
  component?: string;
  /** A name in the palette, for when no column colours the mark. */
  ink?: string;
  /** A column that shades the layer: like grass from 0 to `most`, or else over its whole range. */
  ground?: { column: string; most?: number; stops?: string[] };
  /** In the world's units, or a column of those. */
  radius?: number | string;
  /** A column whose logarithm gives the size on the screen. */
  weight?: string;
}

/** How a world is drawn. */
interface Look {
  x: string;
  y: string;
  /** A column, or "none". */
  colour: string;
  /** The colour's values are whole, so a few of them are categories. */
  colourIsWhole: boolean;
  /** x and y are in the same units. */
  isMap: boolean;
  layers: Layer[];
  heading?: [string, string];
  /** The edges of the world, if it has any. */
  edges?: Box;
  trails?: boolean;
  /** The model's own colours for `colour`. */
  labels?: Labels;
  palette?: Palette;
  /** Cells are drawn at their own x and y, whatever the agents' columns are called. */
  hasCells?: boolean;
  /** Agents that share a cell are moved a little apart. */
  spreads?: boolean;
  hasLinks?: boolean;
}

/** A world at one tick, ready to paint. */
interface Scene {
  look: Look;
  tick: number;
  ids: Float64Array;
  columns: Record<string, Float64Array>;
  /** For each layer, the rows that it draws. */
  rows: Uint32Array[];
  bounds: Box | null;
  /** The rows of each link's two ends, one after the other. */
  links: number[];
  /** Each entity's recent positions, as x, y, x, y and so on. */
  trails: Map<number, number[]>;
}

/** From the world to the screen: x * scaleX + shiftX, and y likewise. */
interface Projection {
  width: number;
  height: number;
  scaleX: number;
  scaleY: number;
  shiftX: number;
  shiftY: number;
}

/** The colours of one layer, as #rrggbb, and which of them a row takes. */
interface Colouring {
  inks: string[];
  pick(row: number): number;
}

interface JSON {
  rawJSON(text: string): unknown;
}
