/* What the two halves of the recursive-descent parser share: parse.c reads expressions, and
 * parse_statements.c reads statements. docs/language.md has the grammar. */
#ifndef TWI_EXPR_PARSER_H
#define TWI_EXPR_PARSER_H

#include "base/utf8.h"
#include "expr/syntax.h"

typedef struct twi_parser {
    twi_draft *draft;
    twi_token token;
    int depth;
    int deepest;                              /* that the path being read has reached */
    twi_node spare;                           /* stands in for every node after a failure */
    const char *const *labels, *const *texts; /* of a rule's statements */
    size_t text_count;
} twi_parser;

/* ---- Tokens ---- */

static inline void twi_pass_token(twi_parser *p) {
    p->token = twi_next_token(p->draft, &p->token);
}

/* A word with a dot after it is a component, even one called Spawn. */
static inline bool twi_is_at(const twi_parser *p, const char *spelling) {
    if (!p->token.string || twi_lower(p->token.string[0]) != spelling[0]) {
        return false;
    }
    bool is_word = p->token.kind == TWI_TOKEN_WORD && *p->token.end != '.';
    return p->draft->status == TW_OK && (is_word || p->token.kind == TWI_TOKEN_SYMBOL) &&
           twi_compare_names(p->token.string, spelling) == 0;
}

static inline const char *twi_at_one_of(const twi_parser *p, const char *const *spellings,
                                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (twi_is_at(p, spellings[i])) {
            return spellings[i];
        }
    }
    return NULL;
}

static inline bool twi_accept(twi_parser *p, const char *spelling) {
    bool found = twi_is_at(p, spelling);
    if (found) {
        twi_pass_token(p);
    }
    return found;
}

bool twi_at_keyword(const twi_parser *p);
twi_parser twi_one_token_on(const twi_parser *p);

/* `item` is as in a twi_spot. */
void twi_start_text(twi_parser *p, const char *label, const char *text, size_t item);

void twi_unexpected(twi_parser *p, const char *wanted);

#define TWI_EXPECT(p, spelling)                                                                    \
    (twi_accept(p, spelling) ? (void)0 : twi_unexpected(p, "\"" spelling "\""))

/* ---- Nodes ---- */

/* A node at the present token. The other two also move past it. */
twi_node *twi_new_node(twi_parser *p, twi_node_kind kind, const char *name);
twi_node *twi_take_node(twi_parser *p, twi_node_kind kind, const char *name);
twi_node *twi_take_word(twi_parser *p, twi_node_kind kind, const char *wanted);

/* Returns the parent. */
twi_node *twi_adopt(twi_node *parent, twi_node *child);

/* Every recursion passes through one of these, which bounds the stack of all that walks the tree.
 */
bool twi_descend(twi_parser *p);
twi_node *twi_nested(twi_parser *p, twi_node *(*parse)(twi_parser *p));

/* The tree, or NULL after a failure or if the text goes on. */
const twi_node *twi_whole_tree(twi_parser *p, const twi_node *tree);

/* ---- Expressions ---- */

twi_node *twi_read_expression(twi_parser *p);
twi_node *twi_read_path(twi_parser *p);
void twi_add_expression(twi_parser *p, twi_node *parent);
void twi_add_part(twi_parser *p, twi_node *parent, twi_node *part);

/* Clauses come in any order. */
void twi_add_clauses(twi_parser *p, twi_node *parent, const char *const *words, size_t count);

#endif
