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
  networks?: Record<string, { directed?: boolean } | null>;
  processors: Rule[];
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

/** A processor, as a model file has it. */
interface Rule {
  name: string;
  priority: number;
  native?: boolean;
  with?: string | string[];
  without?: string | string[];
  where?: string;
  order?: string;
  interval?: number;
  offset?: number;
  do?: string | string[];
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
  payload: Row;
  tick: number;
  priority: number;
  actor: string;
  submitted_at: string | null;
  status: string;
  applied_tick: number | null;
  error: string | null;
}

type Row = Record<string, any>;

interface JSON {
  rawJSON(text: string): unknown;
}
