/* Parses statements. */
#include <stdio.h>

#include "expr/parser.h"

static twi_node *statement(twi_parser *p);

/* Between statements, the end of one of a rule's texts is as the end of a line. */
static void pass_ended_texts(twi_parser *p) {
    for (size_t i = p->token.spot.item;
         p->draft->status == TW_OK && p->token.kind == TWI_TOKEN_END && i < p->text_count; i++) {
        twi_start_text(p, p->labels[i], p->texts[i], i + 1);
    }
}

static bool at_statement_end(const twi_parser *p) {
    return p->token.kind == TWI_TOKEN_END || p->token.starts_line || twi_is_at(p, ";") ||
           twi_is_at(p, "}");
}

static twi_node *statements(twi_parser *p) {
    twi_node *block = twi_new_node(p, TWI_NODE_BLOCK, "");
    for (pass_ended_texts(p);
         p->draft->status == TW_OK && p->token.kind != TWI_TOKEN_END && !twi_is_at(p, "}");
         pass_ended_texts(p)) {
        if (twi_accept(p, ";")) {
            continue;
        }
        twi_adopt(block, statement(p));
        if (!at_statement_end(p)) {
            twi_unexpected(p, "the end of the statement");
        }
    }
    return block;
}

static twi_node *branch(twi_parser *p) {
    if (!twi_accept(p, "{")) {
        return statement(p);
    }
    twi_node *block = statements(p);
    TWI_EXPECT(p, "}");
    return block;
}

static twi_node *if_statement(twi_parser *p) {
    twi_node *node = twi_take_node(p, TWI_NODE_IF, "if");
    twi_add_expression(p, node);
    if (!twi_is_at(p, "{")) {
        TWI_EXPECT(p, "then");
    }
    twi_adopt(node, twi_nested(p, branch));
    pass_ended_texts(p);
    return twi_accept(p, "else") ? twi_adopt(node, twi_nested(p, branch)) : node;
}

/* The name after "let" or "for". */
static twi_node *new_name(twi_parser *p, twi_node_kind kind) {
    twi_pass_token(p);
    if (twi_at_keyword(p)) {
        twi_unexpected(p, "a name");
    }
    return twi_take_word(p, kind, "a name");
}

static twi_node *let_statement(twi_parser *p) {
    twi_node *node = new_name(p, TWI_NODE_LET);
    TWI_EXPECT(p, "=");
    return twi_adopt(node, twi_read_expression(p));
}

static twi_node *add_loop_body(twi_parser *p, twi_node *loop) {
    if (!twi_is_at(p, "{")) {
        twi_unexpected(p, "\"{\"");
    }
    return twi_adopt(loop, twi_nested(p, branch));
}

static twi_node *while_statement(twi_parser *p) {
    twi_node *node = twi_take_node(p, TWI_NODE_WHILE, "");
    twi_add_expression(p, node);
    return add_loop_body(p, node);
}

static twi_node *for_statement(twi_parser *p) {
    twi_node *node = new_name(p, TWI_NODE_FOR);
    TWI_EXPECT(p, "in");
    twi_add_expression(p, node);
    return add_loop_body(p, node);
}

/* A bracket may open a pair, or only the start of one value. */
static twi_node *move_statement(twi_parser *p) {
    static const char *const ways[] = {"to", "by"};
    twi_node *node = twi_take_node(p, TWI_NODE_MOVE, "");
    const char *way = twi_at_one_of(p, ways, TWI_LENGTH(ways));
    if (!way) {
        twi_unexpected(p, "\"to\" or \"by\"");
        return node;
    }
    node->name = way;
    twi_pass_token(p);
    twi_token start = p->token;
    if (twi_accept(p, "(")) {
        twi_node *x = twi_nested(p, twi_read_expression);
        if (twi_accept(p, ",")) {
            twi_add_expression(p, twi_adopt(node, x));
            TWI_EXPECT(p, ")");
            return node;
        }
        p->token = start;
    }
    twi_add_expression(p, node);
    return node;
}

/* A field's name, or a nested one's path with plain numbers for its indexes. */
static twi_node *field_path(twi_parser *p) {
    twi_node *field = twi_take_word(p, TWI_NODE_PART, "a field");
    while (p->draft->status == TW_OK && strlen(field->name) <= TW_MAX_NAME) {
        char path[4 * TW_MAX_NAME];
        if (twi_accept(p, ".")) {
            snprintf(path, sizeof path, "%s.%s", field->name,
                     twi_take_word(p, TWI_NODE_PART, "a field")->name);
        } else if (twi_accept(p, "[")) {
            if (p->token.kind != TWI_TOKEN_INTEGER) {
                twi_unexpected(p, "a whole number");
            }
            snprintf(path, sizeof path, "%s.%lld", field->name, (long long)p->token.integer);
            twi_pass_token(p);
            TWI_EXPECT(p, "]");
        } else {
            break;
        }
        field->name = twi_draft_copy(p->draft, &p->draft->arena, path, strlen(path));
    }
    return field;
}

static twi_node *component(twi_parser *p, bool takes_fields) {
    twi_node *node = twi_take_word(p, TWI_NODE_CALL, "a component");
    if (takes_fields && twi_accept(p, "(") && !twi_accept(p, ")")) {
        do {
            twi_node *field = field_path(p);
            TWI_EXPECT(p, "=");
            twi_add_part(p, node, field);
        } while (twi_accept(p, ","));
        TWI_EXPECT(p, ")");
    }
    return node;
}

/* `preposition`, which may be NULL, leads to the entity. */
static twi_node *change(twi_parser *p, twi_node_kind kind, const char *preposition) {
    twi_node *node = twi_take_node(p, kind, "");
    do {
        twi_adopt(node, component(p, kind != TWI_NODE_REMOVE));
    } while (twi_accept(p, ","));
    twi_add_clauses(p, node, &preposition, preposition != NULL);
    return node;
}

static twi_node *link_statement(twi_parser *p, twi_node_kind kind, const char *preposition) {
    twi_node *node = twi_take_node(p, kind, "");
    if (p->token.kind != TWI_TOKEN_WORD) {
        twi_unexpected(p, "a network");
    }
    twi_adopt(node, component(p, kind == TWI_NODE_LINK));
    if (!twi_is_at(p, preposition)) {
        twi_unexpected(p, kind == TWI_NODE_LINK ? "\"to\"" : "\"from\"");
    }
    twi_add_clauses(p, node, &preposition, 1);
    return node;
}

static twi_node *despawn_statement(twi_parser *p) {
    twi_node *node = twi_take_node(p, TWI_NODE_DESPAWN, "");
    return at_statement_end(p) || twi_is_at(p, "else") ? node
                                                       : twi_adopt(node, twi_read_expression(p));
}

static twi_node *send_statement(twi_parser *p) {
    static const char *const clauses[] = {"to", "on"};
    twi_node *node = twi_take_node(p, TWI_NODE_SEND, "");
    twi_add_expression(p, node);
    twi_add_clauses(p, node, clauses, TWI_LENGTH(clauses));
    return node;
}

static const char *const signs[] = {"=", "+=", "-=", "*=", "/=", "//=", "%="};

static twi_node *assignment(twi_parser *p) {
    if (p->token.kind != TWI_TOKEN_WORD) {
        twi_unexpected(p, "a statement");
    }
    twi_node *target = twi_read_path(p);
    const char *sign = twi_at_one_of(p, signs, TWI_LENGTH(signs));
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
        twi_unexpected(p, "\"=\" or another assignment");
        return target;
    }
    const char *name = twi_draft_copy(p->draft, &p->draft->arena, sign, strlen(sign) - 1);
    twi_node *node = twi_adopt(twi_take_node(p, TWI_NODE_ASSIGN, name), target);
    return twi_adopt(node, twi_read_expression(p));
}

/* These words start a statement unless they are the name of something that is assigned. */
static bool at_verb(const twi_parser *p, const char *verb) {
    if (!twi_is_at(p, verb)) {
        return false;
    }
    twi_parser ahead = twi_one_token_on(p);
    return !twi_at_one_of(&ahead, signs, TWI_LENGTH(signs)) && !twi_is_at(&ahead, ".") &&
           !twi_is_at(&ahead, "[");
}

static twi_node *statement(twi_parser *p) {
    return twi_is_at(p, "if")        ? if_statement(p)
           : twi_is_at(p, "let")     ? let_statement(p)
           : twi_is_at(p, "spawn")   ? change(p, TWI_NODE_SPAWN, NULL)
           : twi_is_at(p, "add")     ? change(p, TWI_NODE_ADD, "to")
           : twi_is_at(p, "remove")  ? change(p, TWI_NODE_REMOVE, "from")
           : twi_is_at(p, "despawn") ? despawn_statement(p)
           : twi_is_at(p, "send")    ? send_statement(p)
           : at_verb(p, "while")     ? while_statement(p)
           : at_verb(p, "for")       ? for_statement(p)
           : at_verb(p, "break")     ? twi_take_node(p, TWI_NODE_BREAK, "break")
           : at_verb(p, "continue")  ? twi_take_node(p, TWI_NODE_BREAK, "continue")
           : at_verb(p, "move")      ? move_statement(p)
           : at_verb(p, "link")      ? link_statement(p, TWI_NODE_LINK, "to")
           : at_verb(p, "unlink")    ? link_statement(p, TWI_NODE_UNLINK, "from")
                                     : assignment(p);
}

const twi_node *twi_parse_statements(twi_draft *draft, const char *const *labels,
                                     const char *const *texts, size_t count) {
    twi_parser p = {.draft = draft, .labels = labels, .texts = texts, .text_count = count};
    return twi_whole_tree(&p, statements(&p));
}
