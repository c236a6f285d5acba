/* From text to trees.
 *
 * Compiling remembers its first failure. After it the tokens end and nothing more is built, so the
 * code in between needs few checks. */
#ifndef TWI_EXPR_SYNTAX_H
#define TWI_EXPR_SYNTAX_H

#include "expr/arena.h"
#include "tickwood/expr.h"

/* What lasts only while compiling. */
typedef struct twi_draft {
    twi_expr_arena arena;
    tw_status status;
    size_t bytes_parsed;
    const char *space[5]; /* the texts of x, y, width, height and capacity, for an error's path */
} twi_draft;

/* Remembers a failure. True while there has been none. */
static inline bool twi_draft_note(twi_draft *draft, tw_status status) {
    if (draft->status == TW_OK) {
        draft->status = status;
    }
    return draft->status == TW_OK;
}

/* Zeroed memory from an arena; NULL after any failure. */
void *twi_draft_alloc(twi_draft *draft, twi_expr_arena *arena, size_t size);

/* A terminated copy; "" after any failure. */
const char *twi_draft_copy(twi_draft *draft, twi_expr_arena *arena, const char *text, size_t size);

/* Appends to a TWI_ARRAY that lives in `arena`, unless something has failed. */
#define TWI_DRAFT_APPEND(draft, arena, array, item)                                                \
    do {                                                                                           \
        if ((draft)->status == TW_OK &&                                                            \
            twi_draft_note(draft, TWI_RESERVE(&(arena)->allocator, array, 1))) {                   \
            (array)->items[(array)->count++] = (item);                                             \
        }                                                                                          \
    } while (0)

/* A place in a text, for messages. */
typedef struct twi_spot {
    const char *label; /* which text this is, such as `processor "move", where, ` */
    const char *text;
    const char *at;
    size_t item; /* of a rule's statements, from 1; or 0 */
} twi_spot;

/* From 1. */
int twi_line_of(const twi_spot *spot);

/* The start of what is left of the spot's line, for a message when the text is gone. */
const char *twi_quote_from(twi_draft *draft, twi_expr_arena *arena, const twi_spot *spot);

/* Fail with TW_INVALID or TW_LIMIT, pointing at the spot, unless something has failed already. */
void twi_complain(twi_draft *draft, const twi_spot *spot, const char *format, ...) TW_PRINTF(3, 4);
void twi_complain_of_limit(twi_draft *draft, const twi_spot *spot, int limit, const char *what);

/* `nearest` may be NULL. */
void twi_complain_of_name(twi_draft *draft, const twi_spot *spot, const char *problem,
                          const char *name, const char *nearest);

typedef enum twi_token_kind {
    TWI_TOKEN_END,
    TWI_TOKEN_WORD,
    TWI_TOKEN_SYMBOL,
    TWI_TOKEN_INTEGER,
    TWI_TOKEN_FLOAT,
    TWI_TOKEN_TEXT
} twi_token_kind;

typedef struct twi_token {
    twi_token_kind kind;
    twi_spot spot;
    const char *end;
    bool starts_line;
    const char *string; /* a word, a symbol, or text without its quotes and escapes */
    int64_t integer;
    double number;
} twi_token;

/* The token that follows `previous`. */
twi_token twi_next_token(twi_draft *draft, const twi_token *previous);

typedef enum twi_node_kind {
    /* kind              name         children */
    TWI_NODE_INTEGER, /* */
    TWI_NODE_FLOAT,   /* */
    TWI_NODE_TEXT,    /* the text */
    TWI_NODE_NAME,    /* the name */
    TWI_NODE_MEMBER,  /* after "."    what comes before */
    TWI_NODE_ITEM,    /*              array, index */
    TWI_NODE_CALL,    /* function     arguments, then a PART for each clause */
    TWI_NODE_UNARY,   /* operator     operand */
    TWI_NODE_CHAIN,   /*              operand, then a PART for each operator: long sums stay flat */
    TWI_NODE_IN,      /*              value, candidates */
    TWI_NODE_IF,      /*              condition, then, else (optional in a statement) */
    TWI_NODE_PART,    /* an operator, clause or field; its one child is the expression */
    TWI_NODE_BLOCK,   /*              statements */
    TWI_NODE_LET,     /* the local    value */
    TWI_NODE_ASSIGN,  /* "+" for +=   target, value */
    TWI_NODE_SPAWN,   /*              a CALL for each component, with a PART for each field */
    TWI_NODE_ADD,     /*              the same, then perhaps the PART "to" */
    TWI_NODE_REMOVE,  /*              the same, then perhaps the PART "from" */
    TWI_NODE_DESPAWN, /*              perhaps the entity */
    TWI_NODE_SEND,    /*              content, then perhaps the PARTs "to" and "on" */
    TWI_NODE_WHILE,   /*              condition, body */
    TWI_NODE_FOR,     /* the local    a CALL that gives the members, body */
    TWI_NODE_BREAK,   /* "break" or "continue" */
    TWI_NODE_MOVE,    /* "to" or "by" one value, or two */
    TWI_NODE_LINK,    /*              a CALL as in ADD, then the PART "to" */
    TWI_NODE_UNLINK   /*              a CALL, then the PART "from" */
} twi_node_kind;

typedef struct twi_node {
    twi_node_kind kind;
    twi_spot spot;
    const char *name; /* never NULL */
    int64_t integer;
    double number;
    struct twi_node *first, *last, *next;
} twi_node;

/* NULL after a failure. The tree points into `text`. */
const twi_node *twi_parse_expression(twi_draft *draft, const char *label, const char *text);

/* The same for a rule's statements, each with its label. A block may span several. */
const twi_node *twi_parse_statements(twi_draft *draft, const char *const *labels,
                                     const char *const *texts, size_t count);

static inline bool twi_is_named(const twi_node *node, const char *name) {
    return node->name[0] == name[0] && strcmp(node->name, name) == 0;
}

static inline bool twi_is_conjunction(const twi_node *node) {
    return node->kind == TWI_NODE_CHAIN && twi_is_named(node->last, "and");
}

/* NULL if the call has none, or only clauses. */
static inline const twi_node *twi_first_argument(const twi_node *call) {
    return call->first && call->first->kind != TWI_NODE_PART ? call->first : NULL;
}

/* The expression of the PART of that name among a node's children, or NULL. */
const twi_node *twi_find_part(const twi_node *node, const char *name);

#endif
