/* A recursive-descent parser. docs/language.md has the grammar. */
#include "base/utf8.h"
#include "expr/syntax.h"

typedef struct parser {
    twi_draft *draft;
    twi_token token;
    int depth;
    int deepest;                              /* that the path being read has reached */
    twi_node spare;                           /* stands in for every node after a failure */
    const char *const *labels, *const *texts; /* of a rule's statements */
    size_t text_count;
} parser;

/* From the loosest binding to the tightest. */
typedef enum level { OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN } level;

static const struct {
    level level;
    const char *spelling;
    const char *name;
} operators[] = {
    {OR, "or", "or"},         {OR, "||", "or"},         {AND, "and", "and"},
    {AND, "&&", "and"},       {COMPARISON, "==", "=="}, {COMPARISON, "!=", "!="},
    {COMPARISON, "<", "<"},   {COMPARISON, "<=", "<="}, {COMPARISON, ">", ">"},
    {COMPARISON, ">=", ">="}, {SUM, "+", "+"},          {SUM, "-", "-"},
    {PRODUCT, "*", "*"},      {PRODUCT, "/", "/"},      {PRODUCT, "//", "//"},
    {PRODUCT, "%", "%"},
};

static const char *const keywords[] = {"and",  "or",  "not",   "in",     "if", "then",
                                       "else", "let", "where", "within", "by", "for"};

/* ---- Tokens and nodes ---- */

static void advance(parser *p) {
    p->token = twi_next_token(p->draft, &p->token);
}

/* A word with a dot after it is a component, even one called Spawn. */
static inline bool at(const parser *p, const char *spelling) {
    if (!p->token.string || twi_lower(p->token.string[0]) != spelling[0]) {
        return false;
    }
    bool is_word = p->token.kind == TWI_TOKEN_WORD && *p->token.end != '.';
    return p->draft->status == TW_OK && (is_word || p->token.kind == TWI_TOKEN_SYMBOL) &&
           twi_compare_names(p->token.string, spelling) == 0;
}

static const char *at_one_of(const parser *p, const char *const *spellings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (at(p, spellings[i])) {
            return spellings[i];
        }
    }
    return NULL;
}

static bool accept(parser *p, const char *spelling) {
    bool found = at(p, spelling);
    if (found) {
        advance(p);
    }
    return found;
}

static parser one_token_on(const parser *p) {
    parser ahead = *p;
    advance(&ahead);
    return ahead;
}

static void start_text(parser *p, const char *label, const char *text, size_t item) {
    p->token = (twi_token){.spot = {label, text, text, item}, .end = text};
    size_t size = strlen(text);
    size_t well_formed = twi_utf8_prefix(text, size);
    p->draft->bytes_parsed += twi_max(size, 1);
    if (p->draft->bytes_parsed > TW_MAX_EXPR_BYTES) {
        twi_complain_of_limit(p->draft, &p->token.spot, TW_MAX_EXPR_BYTES, "bytes of expressions");
    } else if (well_formed < size) {
        p->token.spot.at += well_formed;
        twi_complain(p->draft, &p->token.spot, "this is not UTF-8");
    }
    advance(p);
    p->token.starts_line |= item > 0;
}

/* Between statements, the end of one of a rule's texts is as the end of a line. */
static void pass_ended_texts(parser *p) {
    for (size_t i = p->token.spot.item;
         p->draft->status == TW_OK && p->token.kind == TWI_TOKEN_END && i < p->text_count; i++) {
        start_text(p, p->labels[i], p->texts[i], i + 1);
    }
}

static void unexpected(parser *p, const char *wanted) {
    const twi_token *token = &p->token;
    if (token->kind == TWI_TOKEN_END) {
        twi_complain(p->draft, &token->spot, "expected %s, but the text ends", wanted);
    } else if (token->kind == TWI_TOKEN_WORD || token->kind == TWI_TOKEN_SYMBOL) {
        twi_complain(p->draft, &token->spot, "expected %s, not \"%.60s\"%s", wanted, token->string,
                     at(p, "=") ? "; write == to compare" : "");
    } else {
        twi_complain(p->draft, &token->spot, "expected %s, not %s", wanted,
                     token->kind == TWI_TOKEN_TEXT ? "text" : "a number");
    }
}

#define EXPECT(p, spelling) (accept(p, spelling) ? (void)0 : unexpected(p, "\"" spelling "\""))

/* A node at the present token. */
static twi_node *new_node(parser *p, twi_node_kind kind, const char *name) {
    twi_node *node = twi_draft_alloc(p->draft, &p->draft->arena, sizeof *node);
    node = node ? node : &p->spare;
    *node = (twi_node){.kind = kind, .spot = p->token.spot, .name = name};
    return node;
}

/* The same, and moves past the token. */
static twi_node *take_node(parser *p, twi_node_kind kind, const char *name) {
    twi_node *node = new_node(p, kind, name);
    advance(p);
    return node;
}

static twi_node *take_word(parser *p, twi_node_kind kind, const char *wanted) {
    if (p->token.kind != TWI_TOKEN_WORD) {
        unexpected(p, wanted);
    }
    return take_node(p, kind, p->token.string);
}

static twi_node *adopt(twi_node *parent, twi_node *child) {
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    return parent;
}

static bool descend(parser *p) {
    if (++p->depth > TW_MAX_EXPR_DEPTH) {
        twi_complain_of_limit(p->draft, &p->token.spot, TW_MAX_EXPR_DEPTH, "levels of nesting");
    }
    p->deepest = p->depth > p->deepest ? p->depth : p->deepest;
    return p->draft->status == TW_OK;
}

/* Every recursion passes through here, which bounds the stack of all that walks the tree. */
static twi_node *nested(parser *p, twi_node *(*parse)(parser *p)) {
    twi_node *node = descend(p) ? parse(p) : &p->spare;
    p->depth--;
    return node;
}

const twi_node *twi_find_part(const twi_node *node, const char *name) {
    for (const twi_node *child = node->first; child; child = child->next) {
        if (child->kind == TWI_NODE_PART && twi_is_named(child, name)) {
            return child->first;
        }
    }
    return NULL;
}

/* ---- Expressions ---- */

static twi_node *expression(parser *p);
static twi_node *operand(parser *p, level wanted);

static void add_expression(parser *p, twi_node *parent) {
    adopt(parent, nested(p, expression));
}

static void add_expressions(parser *p, twi_node *parent) {
    do {
        add_expression(p, parent);
    } while (accept(p, ","));
}

static void add_part(parser *p, twi_node *parent, twi_node *part) {
    if (p->draft->status == TW_OK && twi_find_part(parent, part->name)) {
        twi_complain(p->draft, &part->spot, "\"%.60s\" is given twice", part->name);
    }
    add_expression(p, part);
    adopt(parent, part);
}

/* Clauses come in any order. */
static void add_clauses(parser *p, twi_node *parent, const char *const *words, size_t count) {
    for (const char *word; (word = at_one_of(p, words, count));) {
        add_part(p, parent, take_node(p, TWI_NODE_PART, word));
    }
}

static const char *const call_clauses[] = {"where", "within", "by", "for",
                                           "else",  "via",    "at", "weighted"};

/* The clauses that are not keywords may be names too, but no name has a value after it. */
static bool starts_with_clause(parser *p) {
    if (!at_one_of(p, call_clauses, TWI_LENGTH(call_clauses))) {
        return false;
    }
    if (at_one_of(p, keywords, TWI_LENGTH(keywords))) {
        return true;
    }
    parser ahead = one_token_on(p);
    return ahead.token.kind == TWI_TOKEN_WORD && !at_one_of(&ahead, keywords, TWI_LENGTH(keywords));
}

static twi_node *name_or_call(parser *p) {
    twi_node *node = take_node(p, TWI_NODE_NAME, p->token.string);
    if (accept(p, "(")) {
        node->kind = TWI_NODE_CALL;
        if (!at(p, ")") && !starts_with_clause(p)) {
            add_expressions(p, node);
        }
        add_clauses(p, node, call_clauses, TWI_LENGTH(call_clauses));
        EXPECT(p, ")");
    }
    return node;
}

static twi_node *conditional(parser *p) {
    twi_node *node = take_node(p, TWI_NODE_IF, "if");
    add_expression(p, node);
    EXPECT(p, "then");
    add_expression(p, node);
    EXPECT(p, "else");
    add_expression(p, node);
    return node;
}

static twi_node *primary(parser *p) {
    twi_token token = p->token;
    if (token.kind == TWI_TOKEN_INTEGER || token.kind == TWI_TOKEN_FLOAT) {
        bool is_float = token.kind == TWI_TOKEN_FLOAT;
        twi_node *node = take_node(p, is_float ? TWI_NODE_FLOAT : TWI_NODE_INTEGER, "");
        node->integer = token.integer;
        node->number = token.number;
        return node;
    }
    if (token.kind == TWI_TOKEN_TEXT) {
        return take_node(p, TWI_NODE_TEXT, token.string);
    }
    if (at(p, "if")) {
        return conditional(p);
    }
    if (accept(p, "(")) {
        twi_node *node = nested(p, expression);
        EXPECT(p, ")");
        return node;
    }
    if (token.kind != TWI_TOKEN_WORD || at_one_of(p, keywords, TWI_LENGTH(keywords))) {
        unexpected(p, "a value");
    }
    return name_or_call(p);
}

/* Each step of a path puts all that came before it one level deeper. */
static twi_node *path(parser *p) {
    int depth = p->depth, deepest = p->deepest;
    p->deepest = depth;
    twi_node *node = primary(p);
    while (at(p, ".") || at(p, "[")) {
        p->depth = p->deepest;
        descend(p);
        if (accept(p, ".")) {
            node = adopt(take_word(p, TWI_NODE_MEMBER, "a name"), node);
        } else {
            node = adopt(take_node(p, TWI_NODE_ITEM, ""), node);
            add_expression(p, node);
            EXPECT(p, "]");
        }
    }
    p->depth = depth;
    p->deepest = deepest > p->deepest ? deepest : p->deepest;
    return node;
}

static twi_node *start_chain(parser *p, twi_node *first) {
    twi_node *chain = new_node(p, TWI_NODE_CHAIN, "");
    chain->spot = first->spot;
    return adopt(chain, first);
}

static twi_node *signed_power(parser *p) {
    if (at(p, "-") || at(p, "+")) {
        twi_node *node = take_node(p, TWI_NODE_UNARY, p->token.string);
        return adopt(node, nested(p, signed_power));
    }
    twi_node *base = path(p);
    if (!at(p, "**")) {
        return base;
    }
    twi_node *part = take_node(p, TWI_NODE_PART, "**");
    adopt(part, nested(p, signed_power));
    return adopt(start_chain(p, base), part);
}

static twi_node *negation(parser *p) {
    if (!at(p, "not") && !at(p, "!")) {
        return operand(p, COMPARISON);
    }
    twi_node *node = take_node(p, TWI_NODE_UNARY, "not");
    return adopt(node, nested(p, negation));
}

static twi_node *membership(parser *p, twi_node *value) {
    twi_node *negated = at(p, "not") ? take_node(p, TWI_NODE_UNARY, "not") : NULL;
    twi_node *node = adopt(new_node(p, TWI_NODE_IN, ""), value);
    EXPECT(p, "in");
    EXPECT(p, "(");
    add_expressions(p, node);
    EXPECT(p, ")");
    return negated ? adopt(negated, node) : node;
}

static const char *at_operator(const parser *p, level wanted) {
    for (size_t i = 0; i < TWI_LENGTH(operators); i++) {
        if (operators[i].level == wanted && at(p, operators[i].spelling)) {
            return operators[i].name;
        }
    }
    return NULL;
}

static twi_node *operand(parser *p, level wanted) {
    if (wanted == NOT || wanted == SIGN) {
        return wanted == NOT ? negation(p) : signed_power(p);
    }
    twi_node *first = operand(p, wanted + 1);
    if (wanted == COMPARISON && (at(p, "in") || at(p, "not"))) {
        return membership(p, first);
    }
    twi_node *chain = NULL;
    for (const char *name; (name = at_operator(p, wanted));) {
        if (chain && wanted == COMPARISON) {
            twi_complain(p->draft, &p->token.spot, "join two comparisons with \"and\"");
        }
        chain = chain ? chain : start_chain(p, first);
        twi_node *part = take_node(p, TWI_NODE_PART, name);
        adopt(chain, adopt(part, operand(p, wanted + 1)));
    }
    return chain ? chain : first;
}

static twi_node *expression(parser *p) {
    twi_node *node = operand(p, OR);
    if (at(p, "?")) {
        node = adopt(take_node(p, TWI_NODE_IF, "if"), node);
        add_expression(p, node);
        EXPECT(p, ":");
        add_expression(p, node);
    }
    return node;
}

/* ---- Statements ---- */

static twi_node *statement(parser *p);

static bool at_statement_end(const parser *p) {
    return p->token.kind == TWI_TOKEN_END || p->token.starts_line || at(p, ";") || at(p, "}");
}

static twi_node *statements(parser *p) {
    twi_node *block = new_node(p, TWI_NODE_BLOCK, "");
    for (pass_ended_texts(p);
         p->draft->status == TW_OK && p->token.kind != TWI_TOKEN_END && !at(p, "}");
         pass_ended_texts(p)) {
        if (accept(p, ";")) {
            continue;
        }
        adopt(block, statement(p));
        if (!at_statement_end(p)) {
            unexpected(p, "the end of the statement");
        }
    }
    return block;
}

static twi_node *branch(parser *p) {
    if (!accept(p, "{")) {
        return statement(p);
    }
    twi_node *block = statements(p);
    EXPECT(p, "}");
    return block;
}

static twi_node *if_statement(parser *p) {
    twi_node *node = take_node(p, TWI_NODE_IF, "if");
    add_expression(p, node);
    if (!at(p, "{")) {
        EXPECT(p, "then");
    }
    adopt(node, nested(p, branch));
    pass_ended_texts(p);
    return accept(p, "else") ? adopt(node, nested(p, branch)) : node;
}

/* The name after "let" or "for". */
static twi_node *new_name(parser *p, twi_node_kind kind) {
    advance(p);
    if (at_one_of(p, keywords, TWI_LENGTH(keywords))) {
        unexpected(p, "a name");
    }
    return take_word(p, kind, "a name");
}

static twi_node *let_statement(parser *p) {
    twi_node *node = new_name(p, TWI_NODE_LET);
    EXPECT(p, "=");
    return adopt(node, expression(p));
}

static twi_node *add_loop_body(parser *p, twi_node *loop) {
    if (!at(p, "{")) {
        unexpected(p, "\"{\"");
    }
    return adopt(loop, nested(p, branch));
}

static twi_node *while_statement(parser *p) {
    twi_node *node = take_node(p, TWI_NODE_WHILE, "");
    add_expression(p, node);
    return add_loop_body(p, node);
}

static twi_node *for_statement(parser *p) {
    twi_node *node = new_name(p, TWI_NODE_FOR);
    EXPECT(p, "in");
    add_expression(p, node);
    return add_loop_body(p, node);
}

/* A bracket may open a pair, or only the start of one value. */
static twi_node *move_statement(parser *p) {
    static const char *const ways[] = {"to", "by"};
    twi_node *node = take_node(p, TWI_NODE_MOVE, "");
    const char *way = at_one_of(p, ways, TWI_LENGTH(ways));
    if (!way) {
        unexpected(p, "\"to\" or \"by\"");
        return node;
    }
    node->name = way;
    advance(p);
    twi_token start = p->token;
    if (accept(p, "(")) {
        twi_node *x = nested(p, expression);
        if (accept(p, ",")) {
            add_expression(p, adopt(node, x));
            EXPECT(p, ")");
            return node;
        }
        p->token = start;
    }
    add_expression(p, node);
    return node;
}

static twi_node *component(parser *p, bool takes_fields) {
    twi_node *node = take_word(p, TWI_NODE_CALL, "a component");
    if (takes_fields && accept(p, "(") && !accept(p, ")")) {
        do {
            twi_node *field = take_word(p, TWI_NODE_PART, "a field");
            EXPECT(p, "=");
            add_part(p, node, field);
        } while (accept(p, ","));
        EXPECT(p, ")");
    }
    return node;
}

/* `preposition`, which may be NULL, leads to the entity. */
static twi_node *change(parser *p, twi_node_kind kind, const char *preposition) {
    twi_node *node = take_node(p, kind, "");
    do {
        adopt(node, component(p, kind != TWI_NODE_REMOVE));
    } while (accept(p, ","));
    add_clauses(p, node, &preposition, preposition != NULL);
    return node;
}

static twi_node *link_statement(parser *p, twi_node_kind kind, const char *preposition) {
    twi_node *node = take_node(p, kind, "");
    if (p->token.kind != TWI_TOKEN_WORD) {
        unexpected(p, "a network");
    }
    adopt(node, component(p, kind == TWI_NODE_LINK));
    if (!at(p, preposition)) {
        unexpected(p, kind == TWI_NODE_LINK ? "\"to\"" : "\"from\"");
    }
    add_clauses(p, node, &preposition, 1);
    return node;
}

static twi_node *despawn_statement(parser *p) {
    twi_node *node = take_node(p, TWI_NODE_DESPAWN, "");
    return at_statement_end(p) || at(p, "else") ? node : adopt(node, expression(p));
}

static twi_node *send_statement(parser *p) {
    static const char *const clauses[] = {"to", "on"};
    twi_node *node = take_node(p, TWI_NODE_SEND, "");
    add_expression(p, node);
    add_clauses(p, node, clauses, TWI_LENGTH(clauses));
    return node;
}

static const char *const signs[] = {"=", "+=", "-=", "*=", "/=", "//=", "%="};

static twi_node *assignment(parser *p) {
    if (p->token.kind != TWI_TOKEN_WORD) {
        unexpected(p, "a statement");
    }
    twi_node *target = path(p);
    const char *sign = at_one_of(p, signs, TWI_LENGTH(signs));
    if (!sign && target->kind == TWI_NODE_NAME) {
        static const char *const verbs[] = {"let",  "spawn", "despawn", "add",   "remove",
                                            "send", "while", "for",     "break", "continue",
                                            "move", "link",  "unlink"};
        twi_nearest nearest = {.wanted = target->name};
        for (size_t i = 0; i < TWI_LENGTH(verbs); i++) {
            twi_nearest_offer(&nearest, verbs[i]);
        }
        twi_complain_of_name(p->draft, &target->spot, "unknown statement", target->name,
                             nearest.best);
    }
    if (!sign) {
        unexpected(p, "\"=\" or another assignment");
        return target;
    }
    const char *name = twi_draft_copy(p->draft, &p->draft->arena, sign, strlen(sign) - 1);
    twi_node *node = adopt(take_node(p, TWI_NODE_ASSIGN, name), target);
    return adopt(node, expression(p));
}

/* These words start a statement unless they are the name of something that is assigned. */
static bool at_verb(const parser *p, const char *verb) {
    if (!at(p, verb)) {
        return false;
    }
    parser ahead = one_token_on(p);
    return !at_one_of(&ahead, signs, TWI_LENGTH(signs)) && !at(&ahead, ".") && !at(&ahead, "[");
}

static twi_node *statement(parser *p) {
    return at(p, "if")              ? if_statement(p)
           : at(p, "let")           ? let_statement(p)
           : at(p, "spawn")         ? change(p, TWI_NODE_SPAWN, NULL)
           : at(p, "add")           ? change(p, TWI_NODE_ADD, "to")
           : at(p, "remove")        ? change(p, TWI_NODE_REMOVE, "from")
           : at(p, "despawn")       ? despawn_statement(p)
           : at(p, "send")          ? send_statement(p)
           : at_verb(p, "while")    ? while_statement(p)
           : at_verb(p, "for")      ? for_statement(p)
           : at_verb(p, "break")    ? take_node(p, TWI_NODE_BREAK, "break")
           : at_verb(p, "continue") ? take_node(p, TWI_NODE_BREAK, "continue")
           : at_verb(p, "move")     ? move_statement(p)
           : at_verb(p, "link")     ? link_statement(p, TWI_NODE_LINK, "to")
           : at_verb(p, "unlink")   ? link_statement(p, TWI_NODE_UNLINK, "from")
                                    : assignment(p);
}

/* ---- Whole texts ---- */

static const twi_node *whole(parser *p, const twi_node *tree) {
    if (p->token.kind != TWI_TOKEN_END) {
        unexpected(p, "an operator or the end");
    }
    return p->draft->status == TW_OK ? tree : NULL;
}

const twi_node *twi_parse_expression(twi_draft *draft, const char *label, const char *text) {
    parser p = {.draft = draft};
    start_text(&p, label, text, 0);
    return draft->status == TW_OK ? whole(&p, expression(&p)) : NULL;
}

const twi_node *twi_parse_statements(twi_draft *draft, const char *const *labels,
                                     const char *const *texts, size_t count) {
    parser p = {.draft = draft, .labels = labels, .texts = texts, .text_count = count};
    return whole(&p, statements(&p));
}
