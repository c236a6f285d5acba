/* Parses expressions. */
#include "expr/parser.h"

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

static twi_node *operand(twi_parser *p, level wanted);

void twi_add_expression(twi_parser *p, twi_node *parent) {
    twi_adopt(parent, twi_nested(p, twi_read_expression));
}

static void add_expressions(twi_parser *p, twi_node *parent) {
    do {
        twi_add_expression(p, parent);
    } while (twi_accept(p, ","));
}

void twi_add_part(twi_parser *p, twi_node *parent, twi_node *part) {
    if (p->draft->status == TW_OK && twi_find_part(parent, part->name)) {
        twi_complain(p->draft, &part->spot, "\"%.60s\" is given twice", part->name);
    }
    twi_add_expression(p, part);
    twi_adopt(parent, part);
}

void twi_add_clauses(twi_parser *p, twi_node *parent, const char *const *words, size_t count) {
    for (const char *word; (word = twi_at_one_of(p, words, count));) {
        twi_add_part(p, parent, twi_take_node(p, TWI_NODE_PART, word));
    }
}

static const char *const call_clauses[] = {"where", "within", "by", "for",
                                           "else",  "via",    "at", "weighted"};

/* The clauses that are not keywords may be names too, but no name has a value after it. */
static bool starts_with_clause(twi_parser *p) {
    if (!twi_at_one_of(p, call_clauses, TWI_LENGTH(call_clauses))) {
        return false;
    }
    if (twi_at_keyword(p)) {
        return true;
    }
    twi_parser ahead = twi_one_token_on(p);
    twi_token_kind kind = ahead.token.kind;
    return kind == TWI_TOKEN_INTEGER || kind == TWI_TOKEN_FLOAT || twi_is_at(&ahead, "(") ||
           twi_is_at(&ahead, "if") || (kind == TWI_TOKEN_WORD && !twi_at_keyword(&ahead));
}

static twi_node *name_or_call(twi_parser *p) {
    twi_node *node = twi_take_node(p, TWI_NODE_NAME, p->token.string);
    if (twi_accept(p, "(")) {
        node->kind = TWI_NODE_CALL;
        if (!twi_is_at(p, ")") && !starts_with_clause(p)) {
            add_expressions(p, node);
        }
        twi_add_clauses(p, node, call_clauses, TWI_LENGTH(call_clauses));
        TWI_EXPECT(p, ")");
    }
    return node;
}

static twi_node *conditional(twi_parser *p) {
    twi_node *node = twi_take_node(p, TWI_NODE_IF, "if");
    twi_add_expression(p, node);
    TWI_EXPECT(p, "then");
    twi_add_expression(p, node);
    TWI_EXPECT(p, "else");
    twi_add_expression(p, node);
    return node;
}

static twi_node *primary(twi_parser *p) {
    twi_token token = p->token;
    if (token.kind == TWI_TOKEN_INTEGER || token.kind == TWI_TOKEN_FLOAT) {
        bool is_float = token.kind == TWI_TOKEN_FLOAT;
        twi_node *node = twi_take_node(p, is_float ? TWI_NODE_FLOAT : TWI_NODE_INTEGER, "");
        node->integer = token.integer;
        node->number = token.number;
        return node;
    }
    if (token.kind == TWI_TOKEN_TEXT) {
        return twi_take_node(p, TWI_NODE_TEXT, token.string);
    }
    if (twi_is_at(p, "if")) {
        return conditional(p);
    }
    if (twi_accept(p, "(")) {
        twi_node *node = twi_nested(p, twi_read_expression);
        TWI_EXPECT(p, ")");
        return node;
    }
    if (token.kind != TWI_TOKEN_WORD || twi_at_keyword(p)) {
        twi_unexpected(p, "a value");
    }
    return name_or_call(p);
}

/* Each step of a path puts all that came before it one level deeper. */
twi_node *twi_read_path(twi_parser *p) {
    int depth = p->depth, deepest = p->deepest;
    p->deepest = depth;
    twi_node *node = primary(p);
    while (twi_is_at(p, ".") || twi_is_at(p, "[")) {
        p->depth = p->deepest;
        twi_descend(p);
        if (twi_accept(p, ".")) {
            node = twi_adopt(twi_take_word(p, TWI_NODE_MEMBER, "a name"), node);
        } else {
            node = twi_adopt(twi_take_node(p, TWI_NODE_ITEM, ""), node);
            twi_add_expression(p, node);
            TWI_EXPECT(p, "]");
        }
    }
    p->depth = depth;
    p->deepest = deepest > p->deepest ? deepest : p->deepest;
    return node;
}

static twi_node *start_chain(twi_parser *p, twi_node *first) {
    twi_node *chain = twi_new_node(p, TWI_NODE_CHAIN, "");
    chain->spot = first->spot;
    return twi_adopt(chain, first);
}

static twi_node *signed_power(twi_parser *p) {
    if (twi_is_at(p, "-") || twi_is_at(p, "+")) {
        twi_node *node = twi_take_node(p, TWI_NODE_UNARY, p->token.string);
        return twi_adopt(node, twi_nested(p, signed_power));
    }
    twi_node *base = twi_read_path(p);
    if (!twi_is_at(p, "**")) {
        return base;
    }
    twi_node *part = twi_take_node(p, TWI_NODE_PART, "**");
    twi_adopt(part, twi_nested(p, signed_power));
    return twi_adopt(start_chain(p, base), part);
}

static twi_node *negation(twi_parser *p) {
    if (!twi_is_at(p, "not") && !twi_is_at(p, "!")) {
        return operand(p, COMPARISON);
    }
    twi_node *node = twi_take_node(p, TWI_NODE_UNARY, "not");
    return twi_adopt(node, twi_nested(p, negation));
}

static twi_node *membership(twi_parser *p, twi_node *value) {
    twi_node *negated = twi_is_at(p, "not") ? twi_take_node(p, TWI_NODE_UNARY, "not") : NULL;
    twi_node *node = twi_adopt(twi_new_node(p, TWI_NODE_IN, ""), value);
    TWI_EXPECT(p, "in");
    TWI_EXPECT(p, "(");
    add_expressions(p, node);
    TWI_EXPECT(p, ")");
    return negated ? twi_adopt(negated, node) : node;
}

static const char *at_operator(const twi_parser *p, level wanted) {
    for (size_t i = 0; i < TWI_LENGTH(operators); i++) {
        if (operators[i].level == wanted && twi_is_at(p, operators[i].spelling)) {
            return operators[i].name;
        }
    }
    return NULL;
}

static twi_node *operand(twi_parser *p, level wanted) {
    if (wanted == NOT || wanted == SIGN) {
        return wanted == NOT ? negation(p) : signed_power(p);
    }
    twi_node *first = operand(p, wanted + 1);
    if (wanted == COMPARISON && (twi_is_at(p, "in") || twi_is_at(p, "not"))) {
        return membership(p, first);
    }
    twi_node *chain = NULL;
    for (const char *name; (name = at_operator(p, wanted));) {
        if (chain && wanted == COMPARISON) {
            twi_complain(p->draft, &p->token.spot, "join two comparisons with \"and\"");
        }
        chain = chain ? chain : start_chain(p, first);
        twi_node *part = twi_take_node(p, TWI_NODE_PART, name);
        twi_adopt(chain, twi_adopt(part, operand(p, wanted + 1)));
    }
    return chain ? chain : first;
}

twi_node *twi_read_expression(twi_parser *p) {
    twi_node *node = operand(p, OR);
    if (twi_is_at(p, "?")) {
        node = twi_adopt(twi_take_node(p, TWI_NODE_IF, "if"), node);
        twi_add_expression(p, node);
        TWI_EXPECT(p, ":");
        twi_add_expression(p, node);
    }
    return node;
}

const twi_node *twi_parse_expression(twi_draft *draft, const char *label, const char *text) {
    twi_parser p = {.draft = draft};
    twi_start_text(&p, label, text, 0);
    return draft->status == TW_OK ? twi_whole_tree(&p, twi_read_expression(&p)) : NULL;
}
