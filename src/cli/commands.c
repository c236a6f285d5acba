/* Every command and option. docs/command-line.md describes them, and a test keeps it complete. */
#include "cli/buckets.h"
#include "cli/changes.h"
#include "cli/completion.h"
#include "cli/disk.h"
#include "cli/folder.h"
#include "cli/help.h"
#include "cli/reading.h"
#include "cli/running.h"
#include "cli/series.h"
#include "cli/serve.h"
#include "cli/sweep/sweep.h"
#include "cli/worlds.h"

/* clang-format off */

/* A row is: name, placeholder, kind, the route's key for it, and help. */
#define OPTION(name_, placeholder_, kind_, key_, ...)                                              \
    {.name = name_, .placeholder = placeholder_, .kind = kind_, .key = key_, .help = __VA_ARGS__}
#define REQUIRED(...) OPTION(__VA_ARGS__, .is_required = true)
#define REPEATED(...) OPTION(__VA_ARGS__, .repeats = true)
#define OPERAND(name, ...) REQUIRED(name, NULL, __VA_ARGS__)
#define FLAG(name, ...) OPTION(name, NULL, CLI_FLAG, __VA_ARGS__)
#define OPTIONS(...) (const cli_option[]){__VA_ARGS__, {0}}

#define WORLD OPERAND("W", CLI_TEXT, NULL, "a world's name or id")
#define FORMAT OPTION("--format", "table|csv|jsonl", CLI_CHOICE, NULL, "how to print the rows")
#define AT_TICK OPTION("--tick", "T", CLI_TICK, "tick", "a stored tick, or start; by default, now")
#define SET REPEATED("--set", "KEY=VALUE", CLI_SETTING, "params", "a parameter of the model")
#define UNTIL OPTION("--until", "EXPR", CLI_TEXT, "until", "end early once this holds")
#define THREADS OPTION("--threads", "N", CLI_POSITIVE, "threads",                                  \
                       "how many to use; the results are the same")
#define COLUMNS OPTION("--columns", "A,B", CLI_TEXT, "columns", "only these components or columns")
#define TABLES                                                                                     \
    OPTION("--backend", "lance|iceberg", CLI_CHOICE, "backend", "the format of its tables"),       \
    OPTION("--namespace", "NS", CLI_TEXT, "namespace", "the folder of its tables")
#define STORAGE                                                                                    \
    TABLES,                                                                                        \
    OPTION("--history", "durable|memory|none", CLI_CHOICE, "history",                              \
           "where its ticks are kept; all but durable need a server"),                             \
    OPTION("--record-every", "K", CLI_POSITIVE, "record_every",                                    \
           "store every Kth tick, and reach the others by replay")
#define FILTER                                                                                     \
    OPTION("--with", "A,B", CLI_TEXT, "types", "entities that have all of these components"),      \
    OPTION("--any", "A,B", CLI_TEXT, "any", "and at least one of these"),                          \
    OPTION("--without", "A,B", CLI_TEXT, "without", "and none of these"),                          \
    OPTION("--where", "EXPR", CLI_TEXT, "where", "and for which this holds")
#define FROM_TO                                                                                    \
    OPTION("--from", "T", CLI_TICK, "from", "the first tick, or start; by default, 0"),            \
    OPTION("--to", "T", CLI_TICK, "to", "the last tick; by default, the latest")
#define RANGE FROM_TO, OPTION("--every", "K", CLI_POSITIVE, "every", "only every Kth tick")
#define LATEST OPTION("--limit", "N", CLI_POSITIVE, "limit", "how many; by default, the latest 100")
#define ENCODING(key) OPTION("--encoding", "NAME", CLI_TEXT, key, "of the file, such as CP1251")
#define TABLE_HEADERS                                                                              \
    REPEATED("--map", "HEADER=COLUMN", CLI_SETTING, "map", "the column that a header means"),      \
    REPEATED("--ignore", "HEADER", CLI_TEXT, "ignore", "a header to leave out")
#define TABLE_LAYOUT                                                                               \
    OPTION("--decimal", ".|,", CLI_CHOICE, "decimal", "for a file that leaves it unclear"),        \
    ENCODING("encoding"),                                                                          \
    OPTION("--delimiter", "CHAR", CLI_TEXT, "delimiter", "between cells; or tab, or space"),       \
    OPTION("--header-row", "N", CLI_POSITIVE, "header_row", "where the table starts"),             \
    FLAG("--no-header", "no_header", "it starts with data; map column1, column2 and so on"),       \
    FLAG("--keep-last-row", "keep_last_row", "it is data, though it looks like totals")
#define BUCKET OPERAND("URL", CLI_TEXT, "url", "s3://bucket/prefix")
#define DRY_RUN FLAG("--dry-run", "dry_run", "only say what would go")
#define TRAJECTORY OPERAND("ID", CLI_TEXT, NULL, "a trajectory_id")

const cli_option cli_common_options[] = {
    OPTION("--data", "DIR", CLI_PATH, NULL, "the data folder; by default, ./tickwood_data",
           .variable = "TICKWOOD_DATA"),
    OPTION("--url", "URL", CLI_TEXT, NULL, "a server to use instead", .variable = "TICKWOOD_URL"),
    OPTION("--token", "T", CLI_TEXT, NULL, "act with this token's roles",
           .variable = "TICKWOOD_TOKEN"),
    REPEATED("--plugin", "FILE.so", CLI_PATH, NULL, "load native models from a shared library"),
    FLAG("--json", NULL, "print the route's reply"),
    FLAG("--help", NULL, "explain the command; also -h"),
    FLAG("--version", NULL, "print the version"),
    {0}};

const cli_command cli_commands[] = {
    {.section = "Worlds",
     .name = "status", .summary = "show the data folder or the server, and its worlds",
     .examples = "status\nstatus --url https://sim.example.org --token \"$TOKEN\"",
     .route = "GET /status", .folder_use = CLI_NO_FOLDER, .show = cli_show_status},

    {.name = "models", .summary = "list the models on offer, with their parameters",
     .examples = "models\nmodels boltzmann > mine.yaml\nmodels --plugin ./ants.so",
     .options = OPTIONS(OPTION("NAME", NULL, CLI_TEXT, NULL, "one of the gallery, to print its model file")),
     .route = "GET /models", .folder_use = CLI_NO_FOLDER, .show = cli_show_models},

    {.name = "world create", .summary = "make a world from a model",
     .details = "By default it is durable, with Lance tables in the namespace archetypes.",
     .examples = "world create dust --model drift --set n=100000 --seed 7\n"
                 "world create town --model epidemic.json --backend iceberg",
     .options = OPTIONS(
         OPERAND("NAME", CLI_TEXT, "name", "a name of letters, digits, _, - and ."),
         OPTION("--model", "NAME|FILE", CLI_MODEL, "model",
                "a model on offer, or a YAML or JSON file; without one the world is empty"),
         ENCODING(NULL), SET,
         OPTION("--seed", "N", CLI_UNSIGNED, "seed", "of all its random numbers"),
         STORAGE),
     .route = "POST /worlds", .folder_use = CLI_MAKES_FOLDER, .run = cli_run_create},

    {.name = "world list", .summary = "list the worlds, oldest first",
     .examples = "world list",
     .options = OPTIONS(
         OPTION("URL", NULL, CLI_TEXT, NULL, "s3://bucket/prefix, for the worlds published there"),
         FORMAT),
     .route = "GET /worlds", .folder_use = CLI_NO_FOLDER, .run = cli_run_list},

    {.name = "world inspect", .summary = "show a world's settings, contents and processors",
     .examples = "world inspect planets",
     .options = OPTIONS(WORLD),
     .route = "GET /worlds/{W}", .show = cli_show_inspected},

    {.name = "world model", .summary = "print a world's components and rules as a model file",
     .examples = "world model planets",
     .options = OPTIONS(WORLD),
     .route = "GET /worlds/{W}/model", .show = cli_show_model},

    {.name = "world fork", .summary = "branch a world, now or at a past tick",
     .details = "The fork starts from the state stored at T, so its next tick is T + 1. It "
                "inherits what is not given here, but for the commands that are still waiting.",
     .examples = "world fork planets --name hasty --tick 500 --set dt=0.02\n"
                 "world fork flock --name other --tick start --seed 2",
     .options = OPTIONS(
         WORLD,
         REQUIRED("--name", "NAME", CLI_TEXT, "name", "the name of the fork"),
         AT_TICK, SET,
         OPTION("--seed", "N", CLI_UNSIGNED, "seed", "of its random numbers from here on"),
         STORAGE),
     .route = "POST /worlds/{W}/fork", .show = cli_show_forked},

    {.name = "world remove", .summary = "remove a world, but keep its stored rows until gc",
     .examples = "world remove hasty",
     .options = OPTIONS(WORLD),
     .route = "DELETE /worlds/{W}", .show = cli_show_removed},

    {.name = "world thin", .summary = "drop some of a world's past ticks, for good",
     .details = "With both options, only the ticks before T are thinned. The last tick always "
                "stays, and so does any that another world reads.",
     .examples = "world thin planets --keep-every 100 --dry-run\n"
                 "world thin planets --before 900 --keep-every 10",
     .options = OPTIONS(
         WORLD,
         OPTION("--before", "T", CLI_TICK, "before", "the ticks before this one"),
         OPTION("--keep-every", "K", CLI_POSITIVE, "keep_every",
                "all but ticks -1, K - 1, 2K - 1 and so on"),
         DRY_RUN),
     .route = "POST /worlds/{W}/thin", .folder_use = CLI_READS_IF_DRY, .run = cli_run_thin},

    {.name = "world pack", .summary = "write a world and its history as one file",
     .details = "It has the ancestors' ticks up to the fork, the commands and the model, and no tokens.",
     .examples = "world pack planets planets.twpack",
     .options = OPTIONS(WORLD, OPERAND("FILE", CLI_PATH, NULL, "a file, or - for standard output")),
     .route = "GET /worlds/{W}/pack", .unit = "ticks", .run = cli_run_pack},

    {.name = "world unpack", .summary = "add the world of a pack",
     .details = "Either all of it is added or none is. It keeps its id, unless that is in use here.",
     .examples = "world unpack planets.twpack --name theirs --backend iceberg",
     .options = OPTIONS(
         OPERAND("FILE", CLI_PATH, NULL, "a pack, or - for standard input"),
         OPTION("--name", "NAME", CLI_TEXT, "name", "in place of the one that it had"),
         TABLES),
     .route = "POST /unpack", .folder_use = CLI_FILLS_FOLDER, .unit = "KiB",
     .run = cli_run_upload, .show = cli_show_unpacked},

    {.name = "world fetch", .summary = "add a world that was published to a bucket",
     .details = "It downloads only that world's history. The keys are found as for publish.",
     .examples = "world fetch s3://runs/june planets --name theirs",
     .options = OPTIONS(
         BUCKET,
         OPERAND("W", CLI_TEXT, "world", "a world's name or id there"),
         OPTION("--name", "NAME", CLI_TEXT, "name", "in place of the one that it had"),
         TABLES),
     .route = "POST /fetch", .folder_use = CLI_FILLS_FOLDER, .unit = "ticks",
     .show = cli_show_unpacked},

    {.section = "Changing and running",
     .name = "import", .summary = "add an entity for each row of a CSV or Parquet file",
     .details = "Headers are column names, such as position__x or Position.x. A blank cell takes "
                "the field's default. Either every row is added, at once, or none is.",
     .examples = "import planets outer-planets.csv\n"
                 "import town people.csv --map Age=person.age --ignore Notes --dry-run\n"
                 "import town contacts.csv --network Contact --key person.id",
     .options = OPTIONS(
         WORLD,
         OPERAND("FILE", CLI_PATH, NULL, "a CSV or Parquet file, or - for standard input"),
         TABLE_HEADERS,
         OPTION("--with", "A,B", CLI_TEXT, "with", "more components for every entity"),
         TABLE_LAYOUT,
         OPTION("--network", "NAME", CLI_TEXT, "network", "the rows are links of this network"),
         OPTION("--key", "FIELD", CLI_TEXT, "key", "by which the links name their ends"),
         FLAG("--add-nodes", "add_nodes", "make an entity for each key that none has"),
         FLAG("--dry-run", "dry_run", "check the whole file, and change nothing")),
     .route = "POST /worlds/{W}/import", .unit = "KiB",
     .run = cli_run_upload, .show = cli_show_imported},

    {.name = "submit", .summary = "queue a command, to apply at the start of a tick",
     .examples = "submit dust spawn '{\"components\": [{\"Position\": {\"x\": 1}}]}'\n"
                 "submit dust set_params '{\"params\": {\"dt\": 0.5}}' --tick 100\n"
                 "submit town add_processor @lockdown.json",
     .options = OPTIONS(
         WORLD,
         OPERAND("TYPE", CLI_TEXT, "type",
                 "spawn, despawn, update, add_component, remove_component, define_component, "
                 "add_processor, remove_processor, set_params, message, custom, "
                 "ingest_trajectory or label_trajectory"),
         OPERAND("PAYLOAD", CLI_JSON, "payload", "a JSON object, @FILE, or - for standard input"),
         OPTION("--tick", "T", CLI_TICK, "tick", "when it is due; by default, the next tick"),
         OPTION("--priority", "P", CLI_INTEGER, "priority", "in a tick, the lowest goes first"),
         ENCODING(NULL)),
     .route = "POST /worlds/{W}/commands", .show = cli_show_queued},

    {.name = "step", .summary = "run one tick",
     .examples = "step planets",
     .options = OPTIONS(WORLD),
     .route = "POST /worlds/{W}/step", .is_run = true, .show = cli_show_run},

    {.name = "run", .summary = "run many ticks",
     .details = "Ctrl-C undoes the tick in progress, and keeps those before it.",
     .examples = "run planets --steps 1000\n"
                 "run meadow --steps 5000 --until 'count(Wolf) == 0' --profile",
     .options = OPTIONS(
         WORLD,
         REQUIRED("--steps", "N", CLI_UNSIGNED, "num_steps", "how many ticks, at most"),
         UNTIL, THREADS,
         FLAG("--profile", "profile", "show the time that each processor took"),
         FLAG("--background", "background", "return at once, and let the server go on")),
     .route = "POST /worlds/{W}/run", .unit = "ticks", .is_run = true, .show = cli_show_run},

    {.name = "stop", .summary = "end a world's run on a server, at its last whole tick",
     .examples = "stop planets",
     .options = OPTIONS(
         WORLD,
         OPTION("--all", NULL, CLI_FLAG, "all", "also its queries, reports and rollouts")),
     .route = "POST /worlds/{W}/stop", .show = cli_show_stopped},

    {.name = "rollout", .summary = "run a future for each seed, and give their metrics",
     .details = "Episode s is exactly `world fork --seed s` and a run. Nothing is stored.",
     .examples = "rollout meadow --seeds 1..200 --steps 100 --every 10 --out futures.csv\n"
                 "rollout town --seeds 3,5,8 --steps 90 --tick 59 --set contact=0.2",
     .options = OPTIONS(
         WORLD,
         REQUIRED("--seeds", "A..B", CLI_SEEDS, "seeds", "such as 1..200, or 3,5,8"),
         REQUIRED("--steps", "N", CLI_POSITIVE, "num_steps", "ticks in an episode, at most"),
         UNTIL, AT_TICK, SET,
         OPTION("--every", "K", CLI_POSITIVE, "every", "measure every Kth tick, and the last"),
         THREADS,
         OPTION("--out", "FILE", CLI_PATH, NULL, "write to a .csv, .jsonl or .json file"),
         FORMAT),
     .route = "POST /worlds/{W}/rollout", .folder_use = CLI_SPENDS_QUOTA,
     .unit = "ticks", .run = cli_run_rollout},

    {.name = "sweep", .summary = "run a model for each set of parameters and seed, into one table",
     .details = "Each episode is exactly `world create` with its parameters and seed, and a run. "
                "Nothing is stored, and no server is used. A sweep into a file that was stopped "
                "or killed goes on from where it was, when the command is given again.",
     .examples = "sweep segregation --vary homophily=0.1..0.7:0.1 --seeds 1..30 --steps 50\n"
                 "sweep town.yaml --design design.csv --seeds 1..9 --steps 90 --out runs.csv",
     .options = OPTIONS(
         OPERAND("MODEL", CLI_MODEL, NULL, "a model on offer, or a YAML or JSON file"),
         REQUIRED("--steps", "N", CLI_POSITIVE, NULL, "ticks in an episode, at most"),
         OPTION("--seeds", "A..B", CLI_SEEDS, NULL, "such as 1..200, unless the design has them"),
         REPEATED("--vary", "KEY=VALUES", CLI_SETTING, NULL, "such as n=10,50 or p=0..1:0.25"),
         OPTION("--design", "FILE", CLI_PATH, NULL, "a CSV or Parquet table of parameters"),
         SET, UNTIL,
         REPEATED("--expr", "[NAME=]EXPR", CLI_TEXT, NULL, "a metric; by default, the model's"),
         OPTION("--every", "K", CLI_POSITIVE, NULL, "measure every Kth tick, and not just the last"),
         THREADS,
         OPTION("--out", "FILE", CLI_PATH, NULL, "write to a .csv, .jsonl or .json file"),
         OPTION("--checkpoint", "FILE", CLI_PATH, NULL, "keep finished episodes there, to resume"),
         FORMAT, TABLE_HEADERS, TABLE_LAYOUT),
     .run = cli_run_sweep},

    {.section = "Looking back",
     .name = "query", .summary = "show entities, now or at a past tick",
     .examples = "query planets --tick 500\n"
                 "query dust --with Velocity --where 'position.x > 0' --count\n"
                 "query dust --columns Position --format csv > positions.csv",
     .options = OPTIONS(
         WORLD, AT_TICK, FILTER, COLUMNS,
         OPTION("--limit", "N", CLI_POSITIVE, "limit", "only the first N rows"),
         FLAG("--count", NULL, "print only how many there are"),
         FORMAT),
     .route = "GET /worlds/{W}/components", .unit = "ticks", .run = cli_run_query},

    {.name = "trace", .summary = "follow one entity through the ticks",
     .examples = "trace planets 2 --every 100 --columns Position",
     .options = OPTIONS(
         WORLD, OPERAND("ENTITY", CLI_UNSIGNED, NULL, "an entity_id"), RANGE, COLUMNS, FORMAT),
     .route = "GET /worlds/{W}/entities/{ENTITY}/trace", .unit = "ticks", .run = cli_run_trace},

    {.name = "metrics", .summary = "show the model's metrics, or any aggregate, by tick",
     .details = "On a terminal, a chart of each follows the table.",
     .examples = "metrics meadow --chart\n"
                 "metrics dust --expr 'mean(position.x)' --every 10 --format csv",
     .options = OPTIONS(
         WORLD,
         REPEATED("--expr", "EXPR", CLI_TEXT, "expr", "an aggregate, in place of the model's"),
         RANGE,
         FLAG("--chart", NULL, "print only the charts"),
         FORMAT),
     .route = "GET /worlds/{W}/metrics", .unit = "ticks", .run = cli_run_metrics},

    {.name = "history", .summary = "list the latest commands, with actor and outcome",
     .examples = "history dust --limit 20",
     .options = OPTIONS(WORLD, LATEST, FROM_TO, FORMAT),
     .route = "GET /worlds/{W}/history", .show = cli_show_history},

    {.name = "outcome", .summary = "show what became of one command",
     .details = "Every role may read the outcome of its own commands.",
     .examples = "outcome dust 0198c0de-7a31-7c55-9d1e-5b0f3c2a8e44",
     .options = OPTIONS(WORLD, OPERAND("ID", CLI_TEXT, NULL, "the id that submit printed")),
     .route = "GET /worlds/{W}/commands/{ID}", .show = cli_show_outcome},

    {.name = "withdraw", .summary = "take back a command that still waits",
     .details = "Every role may withdraw its own commands, and an admin anyone's.",
     .examples = "withdraw dust 0198c0de-7a31-7c55-9d1e-5b0f3c2a8e44",
     .options = OPTIONS(WORLD, OPERAND("ID", CLI_TEXT, NULL, "the id that submit printed")),
     .route = "DELETE /worlds/{W}/commands/{ID}", .show = cli_show_outcome},

    {.name = "replay", .summary = "run again, and compare with what was stored",
     .details = "It changes nothing. For a difference it names the tick, the entity, the field and "
                "the processor, and exits with 1.",
     .examples = "replay planets\nreplay colony --from 900 --plugin ./ants.so",
     .options = OPTIONS(
         WORLD,
         OPTION("--from", "T", CLI_TICK, "from", "the tick to start from; by default, the start"),
         OPTION("--to", "T", CLI_TICK, "to", "the last tick to check")),
     .route = "POST /worlds/{W}/replay", .folder_use = CLI_SPENDS_QUOTA,
     .unit = "ticks", .verdict = "ok", .show = cli_show_replay},

    {.name = "diff", .summary = "find where two worlds part",
     .details = "It exits with 1 if they differ.",
     .examples = "diff planets hasty\ndiff planets hasty --tick 999",
     .options = OPTIONS(
         OPERAND("W1", CLI_TEXT, NULL, "a world's name or id"),
         OPERAND("W2", CLI_TEXT, NULL, "another"),
         OPTION("--tick", "T", CLI_TICK, "tick", "by default, the first tick that differs")),
     .route = "GET /worlds/{W1}/diff/{W2}", .unit = "ticks", .verdict = "same",
     .show = cli_show_diff},

    {.name = "export", .summary = "write history as Parquet, CSV or JSON Lines",
     .details = "There is a row for each live entity at each tick, ancestors' ticks included.",
     .examples = "export planets orbits.parquet\n"
                 "export dust - --format csv --with Velocity --every 10 | gzip > dust.csv.gz",
     .options = OPTIONS(
         WORLD,
         OPERAND("FILE", CLI_PATH, NULL,
                 "a file that ends in .parquet, .csv, .jsonl or .json; or - for standard output"),
         OPTION("--tick", "T", CLI_TICK, "tick", "only this tick"),
         RANGE, FILTER, COLUMNS,
         OPTION("--format", "parquet|csv|jsonl|json", CLI_CHOICE, NULL,
                "in place of the file's ending")),
     .route = "GET /worlds/{W}/export", .unit = "ticks", .run = cli_run_export},

    {.name = "sql-views", .summary = "print SQL that gives DuckDB a view of each component",
     .examples = "sql-views > views.sql",
     .route = "GET /sql-views", .folder_use = CLI_SEALS_FOLDER, .show = cli_show_sql},

    {.section = "Recorded runs of agents",
     .name = "trajectory ingest", .summary = "queue trajectories from a JSON or JSON Lines file",
     .details = "Like any command, they apply at the next step.",
     .examples = "trajectory ingest evals runs.jsonl",
     .options = OPTIONS(
         WORLD, OPERAND("FILE", CLI_PATH, NULL, "a trajectory a line or a list, or - for standard input"),
         ENCODING("encoding")),
     .route = "POST /worlds/{W}/trajectories", .unit = "KiB",
     .run = cli_run_upload, .show = cli_show_ingested},

    {.name = "trajectory label", .summary = "queue a label for a trajectory",
     .details = "It applies at the next step. A trajectory has one label per technique.",
     .examples = "trajectory label evals run-7 --technique rubric --value pass --score 0.9",
     .options = OPTIONS(
         WORLD, TRAJECTORY,
         REQUIRED("--technique", "T", CLI_TEXT, "technique", "how it was judged"),
         REQUIRED("--value", "V", CLI_TEXT, "value", "the verdict"),
         OPTION("--score", "S", CLI_NUMBER, "score", "from 0 to 1"),
         OPTION("--rationale", "TEXT", CLI_TEXT, "rationale", "why")),
     .route = "POST /worlds/{W}/trajectories/{ID}/labels", .show = cli_show_queued},

    {.name = "trajectory list", .summary = "list trajectories, or those with some label",
     .examples = "trajectory list evals --technique rubric --max-score 0.5",
     .options = OPTIONS(
         WORLD, AT_TICK,
         OPTION("--technique", "T", CLI_TEXT, "technique", "with a label of this technique"),
         OPTION("--value", "V", CLI_TEXT, "value", "with a label of this value"),
         OPTION("--min-score", "S", CLI_NUMBER, "min_score", "with a label that scores this or more"),
         OPTION("--max-score", "S", CLI_NUMBER, "max_score", "with a label that scores this or less"),
         OPTION("--source", "S", CLI_TEXT, "source", "from this source"),
         OPTION("--outcome", "O", CLI_TEXT, "outcome", "with this outcome"),
         OPTION("--tag", "T", CLI_TEXT, "tag", "with this tag"),
         OPTION("--limit", "N", CLI_POSITIVE, "limit", "only the first N"),
         FORMAT),
     .route = "GET /worlds/{W}/trajectories", .show = cli_show_trajectories},

    {.name = "trajectory show", .summary = "show a trajectory, with its labels and turns",
     .examples = "trajectory show evals run-7",
     .options = OPTIONS(WORLD, TRAJECTORY, AT_TICK),
     .route = "GET /worlds/{W}/trajectories/{ID}", .show = cli_show_trajectory},

    {.section = "The server and the data folder",
     .name = "serve", .summary = "answer REST requests",
     .details = "While it runs, other commands on the same data folder go through it.",
     .examples = "serve\nserve --port 9000 --plugin ./ants.so --max-memory 8G",
     .options = OPTIONS(
         OPTION("--host", "H", CLI_TEXT, NULL, "the address to listen on: 127.0.0.1"),
         OPTION("--port", "P", CLI_PORT, NULL, "8000; 0 takes any that is free"),
         FLAG("--no-auth", NULL, "a request without a token acts as the owner; only on loopback"),
         REPEATED("--allow-host", "NAME", CLI_TEXT, NULL, "its name behind a reverse proxy"),
         FLAG("--quiet", NULL, "do not log each request"),
         OPTION("--timeout", "DURATION", CLI_DURATION, NULL, "of a silent connection: 30s"),
         OPTION("--max-connections", "N", CLI_POSITIVE, NULL, "open at once: 256"),
         OPTION("--max-memory", "SIZE", CLI_SIZE, NULL, "of all worlds: half of the machine's"),
         OPTION("--max-body", "SIZE", CLI_SIZE, NULL, "of a JSON request: 16M"),
         OPTION("--max-import", "SIZE", CLI_SIZE, NULL, "of an imported file: 4G"),
         OPTION("--max-waiting", "N", CLI_POSITIVE, NULL, "commands waiting in a world: 100000"),
         OPTION("--max-page", "N", CLI_POSITIVE, NULL, "rows in one page of a reply: 10000"),
         OPTION("--max-memory-ticks", "N", CLI_POSITIVE, NULL, "kept by --history memory: 1000"),
         OPTION("--max-confined-time", "TIME", CLI_DURATION, NULL,
                "for a tick, a query or a report of a confined token: 30s")),
     .run = cli_run_serve},

    {.name = "view", .summary = "print a link to the viewer, serving it if no server does",
     .details = "The link signs you in, so keep it to yourself. The viewer makes links to share.",
     .examples = "view\nview meadow --port 9000",
     .options = OPTIONS(
         OPTION("W", NULL, CLI_TEXT, NULL, "the world to open; by default, the newest"),
         OPTION("--port", "P", CLI_PORT, NULL, "if it serves: 8000, or any if that is taken")),
     .run = cli_run_view},

    {.name = "token create", .summary = "make a token, and print it this once",
     .examples = "token create alice --role player viewer --expires 7d\n"
                 "token create agent --role explorer --world town --max-forks 8",
     .options = OPTIONS(
         OPERAND("NAME", CLI_TEXT, "name", "the actor's name in the history"),
         REPEATED("--role", "R", CLI_WORDS, "roles",
                  "viewer, player, coder, maintainer, operator, explorer or admin",
                  .is_required = true),
         OPTION("--world", "W", CLI_TEXT, "world", "confine it to this world"),
         OPTION("--expires", "DURATION", CLI_DURATION, "expires_in", "such as 30m, 12h or 7d"),
         OPTION("--commands-per-tick", "N", CLI_UNSIGNED, "commands_per_tick", "in a world: 500"),
         OPTION("--daily-cost", "N", CLI_UNSIGNED, "daily_cost", "of its commands: 200000"),
         OPTION("--max-forks", "N", CLI_UNSIGNED, "max_forks", "alive at once, if confined"),
         OPTION("--max-memory", "SIZE", CLI_SIZE, "max_memory", "of those forks"),
         OPTION("--daily-entity-ticks", "N", CLI_UNSIGNED, "daily_entity_ticks",
                "entities times ticks that it may run, if confined")),
     .route = "POST /tokens", .folder_use = CLI_MAKES_FOLDER, .show = cli_show_token},

    {.name = "token list", .summary = "list the tokens, without their secrets",
     .examples = "token list",
     .options = OPTIONS(FORMAT),
     .route = "GET /tokens", .columns = "name roles spent_today daily_cost expires_at world_id"},

    {.name = "token revoke", .summary = "make a token useless at once",
     .examples = "token revoke alice",
     .options = OPTIONS(OPERAND("NAME", CLI_TEXT, NULL, "the token's name")),
     .route = "DELETE /tokens/{NAME}", .show = cli_show_revoked},

    {.name = "audit", .summary = "list who made and removed worlds and tokens",
     .examples = "audit --limit 20",
     .options = OPTIONS(LATEST, FORMAT),
     .route = "GET /audit", .columns = "time actor action name world_id"},

    {.name = "flush", .summary = "seal all ticks into the tables, for other programs",
     .details = "A command that runs without a server does this before it exits.",
     .examples = "flush",
     .route = "POST /flush", .unit = "tables", .show = cli_show_flushed},

    {.name = "publish", .summary = "copy the tables and the worlds to an S3 bucket",
     .details = "The keys are in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, "
                "and the place in AWS_REGION and AWS_ENDPOINT_URL. A server uses its own.",
     .examples = "publish s3://runs/june --follow",
     .options = OPTIONS(
         BUCKET,
         FLAG("--follow", "follow", "and again after each seal, from now on"),
         FLAG("--stop", "stop", "instead, stop following it")),
     .route = "POST /publish", .unit = "objects", .show = cli_show_published},

    {.name = "space", .summary = "show what each world takes on the disk, removed ones too",
     .details = "Of a world's bytes, its forks also read the shared ones, and gc would give back "
                "the needless ones.",
     .examples = "space",
     .options = OPTIONS(FORMAT),
     .route = "GET /space", .show = cli_show_space},

    {.name = "gc", .summary = "delete what no world needs, and merge small files",
     .details = "That is the ticks of removed worlds that no fork reads, the tables' old versions "
                "and what a crash left. It also finishes a thinning that was stopped.",
     .examples = "gc --dry-run\ngc",
     .options = OPTIONS(DRY_RUN),
     .route = "POST /gc", .folder_use = CLI_READS_IF_DRY, .show = cli_show_collected},

    {.name = "verify", .summary = "check every checksum in the data folder",
     .details = "For damage it names the file and the ticks, and exits with 1.",
     .examples = "verify",
     .route = "POST /verify", .folder_use = CLI_READS_FOLDER,
     .unit = "ticks", .verdict = "ok", .show = cli_show_verified},

    {.section = "Setting up a shell",
     .name = "manual", .summary = "print the man page, in roff",
     .examples = "manual | man -l -",
     .run = cli_run_manual},

    {.name = "completion", .summary = "print a script that completes commands and options",
     .examples = "completion bash >> ~/.bashrc",
     .options = OPTIONS(
         REQUIRED("SHELL", "bash|zsh|fish", CLI_CHOICE, NULL, "the shell that will read it"),
         OPTION("--line", "TEXT", CLI_TEXT, NULL, "instead, list the words that could end this")),
     .run = cli_run_completion},

    {0}};
/* clang-format on */
