// The shapes that the modules of the picture share, in the order in which they are made.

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
  /** It is a layer or another field of the cells, and not of what stands on them. */
  colourIsOfCells: boolean;
  colourIsTag: boolean;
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
  /** With the names of those networks whose links have a direction. */
  network?: { directed: string[] };
}

/** A number for each row. It never changes once it is made. */
type Column = Float32Array | Float64Array;
type Columns = Record<string, Column>;

/** Those of some rows that have a place. */
interface Placed {
  rows: Uint32Array;
  bounds: Box | null;
  /** How many others have the fields for one, but with such values. */
  lost: { infinite: number; notNumbers: number };
}

/** The entities of one layer. */
interface Group extends Placed {
  layer: Layer;
  xs: Column;
  ys: Column;
}

interface Links {
  /** The rows that are not links. */
  nodes: Uint32Array;
  /** The rows of each link's two ends, one after the other. */
  ends: Uint32Array;
  /** For each link, 1 if it is directed. */
  arrows: Uint8Array;
}

/** A world at one tick, ready to paint. */
interface Scene {
  look: Look;
  tick: number;
  ids: Column;
  columns: Columns;
  groups: Group[];
  bounds: Box | null;
  links: Links | null;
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

/** An entry of the legend: one ink, or a ramp with a word at either end. */
interface Key {
  shape: Layer["shape"] | "line";
  label: string;
  inks: string[];
  ends?: string[];
}

/** The colours of one layer. */
interface Colouring {
  inks: string[];
  /** The index of each row's ink. */
  shades: Uint16Array;
  /** Each ink is a kind of entity, rather than a shade of a ramp. */
  hasKinds: boolean;
  keys: Key[];
}

/** Some of a group's rows, which are drawn in one go. */
interface Batch extends Group {
  colouring: Colouring;
  /** They are all the cells of a grid. */
  isField: boolean;
  rarity: "common" | "scarce" | "rare";
}
