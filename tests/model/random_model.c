/* Text is made by choosing from lists of templates. In a template, $f is a float, $i an integer, $b
 * a truth and $e an entity; capitals are the same for the members of an aggregate, $n and $m a
 * float and a truth for a neighbour, and $s a statement. */
#include "model/random_model.h"

#include "base/bytes.h"

typedef enum subject { WORLD, ENTITY, NEIGHBOUR } subject;

typedef struct templates {
    const char *const *items;
    size_t count;
} templates;

#define LIST(...)                                                                                  \
    {                                                                                              \
        (const char *const[]){__VA_ARGS__},                                                        \
            sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *)                      \
    }

/* The leaves and the branches that any subject has, and those that need an entity. */
typedef struct grammar {
    templates leaves, own_leaves, branches, own_branches;
} grammar;

static const grammar floats = {
    LIST("0.5", "-1.25", "3.0", "gain", "weather.rain", "random()", "normal(0, 1)", "table[1]"),
    LIST("place.x", "place.y", "place.x", "speed.x", "speed.y", "load.weight", "load.items[1]",
         "mind.mood"),
    LIST("($f + $f)", "($f - $f)", "($f * $f)", "($f / (1 + abs($f)))", "($f % 3)", "sin($f)",
         "cos($f * 40)", "tanh($f)", "float($i)", "($b ? $f : $f)", "min($f, $f)", "hypot($f, $f)",
         "sum($F)", "mean($F where $B else 0.5)", "max($F where $B else $f)", "min($F else 1)",
         "sd($F else 0)", "median($F else 2)", "quantile($F, 0.3 else 0)",
         "gini(1 + abs($F) else 0)", "($e).place.x", "($e).load.items[$i % 4]", "table[$i % 3]",
         "gamma(2, 1)"),
    LIST("sum($F by mind.team)", "mean($F by mind.on for $b else $f)", "load.items[$i % 4]",
         "sum($n within 3)", "mean($n where $m within abs($f) else 0)",
         "min($n within reach else 9)", "sum($n within 100)")};

static const grammar integers = {
    LIST("1", "2", "7", "-3", "tick", "bonus", "weather.wind[1]", "random_int(0, 5)"),
    LIST("mind.team", "mind.age", "load.small", "load.big", "len(name.label)", "entity_id"),
    LIST("($i + $i)", "($i * $i)", "($i % 5)", "($i // $i)", "floor($f)", "int($b)", "count($B)",
         "sum($I)", "max($I where $B)", "min($I)", "distinct($I % 3)", "poisson(3)",
         "($e).mind.age", "choice($i, $i)", "count(not Load)"),
    LIST("rank($F)", "count($B by $I % 2)", "count($m within 4)", "count(Place within reach)",
         "max($I by mind.team)", "rank($F by mind.team)")};

static const grammar truths = {
    LIST("true", "chance(0.5)", "tick % 3 == 0"),
    LIST("mind.on", "int(Leader) == 1", "int(Load) == 0", "name.label == 'ann'"),
    LIST("($f < $f)", "($i == $i)", "($i > 1)", "($b and $b)", "($b or $b)", "(not $b)", "any($B)",
         "all($B)", "alive($e)", "has($e, Leader)", "has($e, Load)"),
    LIST("any($m within 2)")};

static const grammar entities = {LIST("entity(1)", "entity(5)", "entity(70)"),
                                 LIST("entity_id", "mind.friend"),
                                 LIST("argmin($F)", "argmax($F where $B)", "entity($i % 8)"),
                                 LIST("nearest($m within 5)", "argmax($n within 5)")};

static const templates of_pairs[] = {
    LIST("dx", "dy * place.y", "distance", "self.place.x - place.x", "random()", "dx * gain"),
    LIST("Place", "dx > 0", "Leader", "chance(0.7)", "mind.team != self.mind.team")};

static const templates statements =
    LIST("place.x = $f % 10", "place.y = $f % 10", "speed.x = $f", "speed.y = tanh($f)",
         "mind.mood = $f", "place.x += speed.x * gain", "place.y -= speed.y",
         "place.x += weather.rain", "load.weight += mind.mood * 0.1", "mind.mood += random()",
         "mind.age += 1", "mind.age -= 2147483640", "mind.age = $i", "mind.team = $i % 3",
         "mind.on = $b", "mind.friend = $e", "load.small = $i", "load.big += $i",
         "load.weight = $f", "load.items[$i % 4] = $f", "load.items[1] += $f", "if $b { $s }",
         "if $b { $s } else { $s }", "if $b { $s; $s }");

/* Rules that the compiler spreads over the fields of a vector. */
static const templates whole_rules =
    LIST("place.x += speed.x * gain; place.y += speed.y * gain",
         "speed.x = speed.x * weather.rain - 1; speed.y = speed.y * weather.rain - 1");

typedef struct author {
    twi_writer writer;
    tw_rng *rng;
} author;

static const char *choose(author *self, templates from) {
    return from.items[tw_random_below(self->rng, (uint32_t)from.count)];
}

static const char *choose_from(author *self, const grammar *rules, subject about, int depth) {
    bool is_own = about == ENTITY && tw_chance(self->rng, depth > 0 ? 0.25 : 0.7);
    if (depth > 0) {
        return choose(self, is_own ? rules->own_branches : rules->branches);
    }
    return choose(self, is_own ? rules->own_leaves : rules->leaves);
}

static void expand(author *self, const char *text, subject about, int depth) {
    static const char letters[] = "fibeFIBE";
    static const grammar *const grammars[] = {&floats, &integers, &truths, &entities};
    for (; *text; text++) {
        if (*text != '$') {
            twi_put_u8(&self->writer, (uint8_t)*text);
        } else if (*++text == 's') {
            expand(self, choose(self, statements), ENTITY, depth);
        } else if (*text == 'n' || *text == 'm') {
            expand(self, choose(self, of_pairs[*text == 'm']), NEIGHBOUR, 0);
        } else {
            size_t letter = (size_t)(strchr(letters, *text) - letters);
            subject inner = letter < 4 ? about : ENTITY;
            int left = tw_chance(self->rng, 0.3) ? 0 : depth;
            expand(self, choose_from(self, grammars[letter % 4], inner, left), inner, left - 1);
        }
    }
}

static const char *finish(author *self) {
    twi_put_u8(&self->writer, 0);
    self->writer.bytes->size--;
    return (const char *)self->writer.bytes->data;
}

static author start(tw_bytes *text, tw_rng *rng) {
    text->size = 0;
    return (author){{.bytes = text}, rng};
}

static void write_processor(author *self, uint32_t number) {
    twi_print(&self->writer, "  - name: rule_%u\n", (unsigned)number);
    if (tw_chance(self->rng, 0.3)) {
        twi_print(&self->writer, "    interval: 3\n    offset: %u\n", (unsigned)number % 3);
    }
    if (tw_chance(self->rng, 0.2)) {
        expand(self, "    do: ", ENTITY, 0);
        expand(self, choose(self, whole_rules), ENTITY, 0);
        expand(self, "\n", ENTITY, 0);
        return;
    }
    expand(self,
           choose(self, (templates)LIST("", "", "    without: Leader\n", "    where: \"$b\"\n")),
           ENTITY, 1);
    expand(self, "    do: \"$s; $s\"\n", ENTITY, 2);
}

const char *random_model(tw_bytes *text, tw_rng *rng) {
    author self = start(text, rng);
    expand(&self,
           "params: {gain: 0.25, bonus: 2, reach: 3.5, size: 10.0, table: [1.0, -2.0, 0.5], word: "
           "hi}\n"
           "resources: {Weather: {rain: {type: f64, default: 0.75}, wind: \"i16[2]\"}}\n"
           "components:\n"
           "  Place: {x: f64, y: f64}\n"
           "  Speed: {x: f64, y: f64}\n"
           "  Mind: {team: i8, on: bool, age: {type: i32, default: 3}, mood: f32, friend: entity}\n"
           "  Load: {weight: f32, small: u8, big: i64, items: \"f64[3]\"}\n"
           "  Name: {label: {type: text, default: ann}, rank: u16}\n"
           "  Leader: {}\n"
           "space: {x: place.x, y: place.y",
           WORLD, 0);
    expand(&self, tw_chance(rng, 0.5) ? ", width: size, height: 8}\n" : "}\n", WORLD, 0);
    expand(&self,
           "spawn:\n"
           "  - count: bonus + 1\n"
           "    with: [Mind, Load, Name]\n"
           "    do: \"place.x = random(0, 10); place.y = index; speed.x = $f; $s;\n"
           "      load.big = entity(2).mind.age + entity(4).mind.age + int(alive(entity(5)))\"\n"
           "  - with: [Leader, Mind, Speed]\n"
           "    do: \"place.x = 2; $s\"\n"
           "  - count: 3\n"
           "    do: \"place.y = random(0, 5); speed.y = index; mind.team = index; $s; $s\"\n"
           "processors:\n",
           ENTITY, 1);
    for (uint32_t i = 0, count = 1 + tw_random_below(rng, 4); i < count; i++) {
        write_processor(&self, i);
    }
    return finish(&self);
}

const char *random_scalar(tw_bytes *text, tw_rng *rng) {
    author self = start(text, rng);
    expand(&self, choose(&self, (templates)LIST("0 + $f", "0 + $i", "$b")), WORLD, 3);
    return finish(&self);
}

const char *random_filter(tw_bytes *text, tw_rng *rng) {
    author self = start(text, rng);
    expand(&self, "$b", ENTITY, 2);
    return finish(&self);
}
