/* Cuts text into words, symbols, numbers and quoted text. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "expr/syntax.h"

enum { MOST_DIGITS = 400 };

#define DIGITS "0123456789"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static const char *skip_blanks(const char *at, bool *starts_line) {
    for (;;) {
        if (*at == '#') {
            at += strcspn(at, "\n");
        }
        if (*at != ' ' && *at != '\t' && *at != '\r' && *at != '\n') {
            return at;
        }
        *starts_line |= *at++ == '\n';
    }
}

static void read_integer(twi_draft *draft, twi_token *token) {
    token->kind = TWI_TOKEN_INTEGER;
    for (const char *at = token->spot.at; at < token->end; at++) {
        if (token->integer > (INT64_MAX - (*at - '0')) / 10) {
            twi_complain(draft, &token->spot, "this integer does not fit in 64 bits");
            return;
        }
        token->integer = token->integer * 10 + (*at - '0');
    }
}

/* strtod's decimal point depends on the locale, so 1.25e3 reaches it as 125e1. */
static void read_float(twi_draft *draft, twi_token *token, size_t whole, size_t fraction,
                       long exponent) {
    if (whole + fraction > MOST_DIGITS) {
        twi_complain_of_limit(draft, &token->spot, MOST_DIGITS, "digits in a number");
        return;
    }
    char plain[MOST_DIGITS + 32];
    exponent = exponent < -9999 ? -9999 : exponent;
    snprintf(plain, sizeof plain, "%.*s%.*se%ld", (int)whole, token->spot.at, (int)fraction,
             token->spot.at + whole + 1, exponent - (long)fraction);
    token->kind = TWI_TOKEN_FLOAT;
    token->number = strtod(plain, NULL);
    if (isinf(token->number)) {
        twi_complain(draft, &token->spot, "this number is too large");
    }
}

static void read_number(twi_draft *draft, twi_token *token) {
    size_t whole = strspn(token->spot.at, DIGITS);
    size_t fraction = 0;
    long exponent = 0;
    const char *at = token->spot.at + whole;
    if (*at == '.') {
        fraction = strspn(at + 1, DIGITS);
        at += 1 + fraction;
    }
    if ((*at == 'e' || *at == 'E') && is_digit(at[at[1] == '+' || at[1] == '-' ? 2 : 1])) {
        char *end;
        exponent = strtol(at + 1, &end, 10);
        at = end;
    }
    token->end = at;
    if (is_letter(*at) || *at == '.') {
        twi_complain(draft, &token->spot, "this is not a number; is an operator missing?");
    } else if (at == token->spot.at + whole) {
        read_integer(draft, token);
    } else {
        read_float(draft, token, whole, fraction, exponent);
    }
}

static void read_text(twi_draft *draft, twi_token *token) {
    const char *start = token->spot.at;
    const char *end = start + 1;
    while (*end && *end != *start) {
        end += end[0] == '\\' && end[1] ? 2 : 1;
    }
    if (!*end) {
        twi_complain(draft, &token->spot, "this text has no closing quote");
    }
    char *out = twi_draft_alloc(draft, &draft->arena, (size_t)(end - start));
    if (!out) {
        return;
    }
    token->kind = TWI_TOKEN_TEXT;
    token->string = out;
    token->end = end + 1;
    for (const char *at = start + 1; at < end; at++) {
        static const char escapes[] = "nt\\\"'";
        if (*at != '\\') {
            *out++ = *at;
        } else if (strchr(escapes, at[1])) {
            *out++ = "\n\t\\\"'"[strchr(escapes, *++at) - escapes];
        } else {
            twi_spot spot = token->spot;
            spot.at = at;
            twi_complain(draft, &spot, "unknown escape; write \\\\ for a backslash");
        }
    }
}

static void read_symbol(twi_draft *draft, twi_token *token) {
    /* Longer ones first. */
    static const char *const symbols[] = {"//=", "**", "//", "==", "!=", "<=", ">=", "&&", "||",
                                          "+=",  "-=", "*=", "/=", "%=", "+",  "-",  "*",  "/",
                                          "%",   "<",  ">",  "=",  "!",  "?",  ":",  "(",  ")",
                                          "[",   "]",  "{",  "}",  ",",  ";",  "."};
    const char *at = token->spot.at;
    for (size_t i = 0; i < TWI_LENGTH(symbols); i++) {
        if (*at == *symbols[i] && strncmp(at, symbols[i], strlen(symbols[i])) == 0) {
            token->kind = TWI_TOKEN_SYMBOL;
            token->string = symbols[i];
            token->end = at + strlen(symbols[i]);
            return;
        }
    }
    const char *hint = *at == '^'   ? "; write ** for a power"
                       : *at == '&' ? "; write \"and\""
                       : *at == '|' ? "; write \"or\""
                       : *at & 0x80 ? "; outside text, use plain quotes, spaces and signs"
                                    : "";
    twi_complain(draft, &token->spot, "unexpected character%s", hint);
}

twi_token twi_next_token(twi_draft *draft, const twi_token *previous) {
    twi_token token = {.spot = previous->spot, .string = ""};
    const char *at = skip_blanks(previous->end, &token.starts_line);
    token.spot.at = token.end = at;
    if (is_letter(*at)) {
        while (is_letter(*token.end) || is_digit(*token.end)) {
            token.end++;
        }
        token.kind = TWI_TOKEN_WORD;
        token.string = twi_draft_copy(draft, &draft->arena, at, (size_t)(token.end - at));
    } else if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        read_number(draft, &token);
    } else if (*at == '"' || *at == '\'') {
        read_text(draft, &token);
    } else if (*at) {
        read_symbol(draft, &token);
    }
    if (draft->status != TW_OK) {
        token.kind = TWI_TOKEN_END;
    }
    return token;
}
