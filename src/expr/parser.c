#include "expr/parser.h"

bool twi_at_keyword(const twi_parser *p) {
    static const char *const keywords[] = {"and",  "or",  "not",   "in",     "if", "then",
                                           "else", "let", "where", "within", "by", "for"};
    return twi_at_one_of(p, keywords, TWI_LENGTH(keywords)) != NULL;
}

twi_parser twi_one_token_on(const twi_parser *p) {
    twi_parser ahead = *p;
    twi_pass_token(&ahead);
    return ahead;
}

void twi_start_text(twi_parser *p, const char *label, const char *text, size_t item) {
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
    twi_pass_token(p);
    p->token.starts_line |= item > 0;
}

void twi_unexpected(twi_parser *p, const char *wanted) {
    const twi_token *token = &p->token;
    if (token->kind == TWI_TOKEN_END) {
        twi_complain(p->draft, &token->spot, "expected %s, but the text ends", wanted);
    } else if (token->kind == TWI_TOKEN_WORD || token->kind == TWI_TOKEN_SYMBOL) {
        twi_complain(p->draft, &token->spot, "expected %s, not \"%.60s\"%s", wanted, token->string,
                     twi_is_at(p, "=") ? "; write == to compare" : "");
    } else {
        twi_complain(p->draft, &token->spot, "expected %s, not %s", wanted,
                     token->kind == TWI_TOKEN_TEXT ? "text" : "a number");
    }
}

twi_node *twi_new_node(twi_parser *p, twi_node_kind kind, const char *name) {
    twi_node *node = twi_draft_alloc(p->draft, &p->draft->arena, sizeof *node);
    node = node ? node : &p->spare;
    *node = (twi_node){.kind = kind, .spot = p->token.spot, .name = name};
    return node;
}

twi_node *twi_take_node(twi_parser *p, twi_node_kind kind, const char *name) {
    twi_node *node = twi_new_node(p, kind, name);
    twi_pass_token(p);
    return node;
}

twi_node *twi_take_word(twi_parser *p, twi_node_kind kind, const char *wanted) {
    if (p->token.kind != TWI_TOKEN_WORD) {
        twi_unexpected(p, wanted);
    }
    return twi_take_node(p, kind, p->token.string);
}

twi_node *twi_adopt(twi_node *parent, twi_node *child) {
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    return parent;
}

bool twi_descend(twi_parser *p) {
    if (++p->depth > TW_MAX_EXPR_DEPTH) {
        twi_complain_of_limit(p->draft, &p->token.spot, TW_MAX_EXPR_DEPTH, "levels of nesting");
    }
    p->deepest = p->depth > p->deepest ? p->depth : p->deepest;
    return p->draft->status == TW_OK;
}

twi_node *twi_nested(twi_parser *p, twi_node *(*parse)(twi_parser *p)) {
    twi_node *node = twi_descend(p) ? parse(p) : &p->spare;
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

const twi_node *twi_whole_tree(twi_parser *p, const twi_node *tree) {
    if (p->token.kind != TWI_TOKEN_END) {
        twi_unexpected(p, "an operator or the end");
    }
    return p->draft->status == TW_OK ? tree : NULL;
}
