#include "cli/terminal.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/utf8.h"

typedef struct character {
    uint32_t code;
    size_t size;
    bool is_safe;
} character;

static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* An ill-formed byte counts as an unsafe U+FFFD. */
static character first_character(const char *text, size_t left) {
    uint8_t lead = (uint8_t)text[0];
    size_t size = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (size > 1 && (size > left || twi_utf8_prefix(text, size) < size)) {
        return (character){.code = 0xfffd, .size = 1};
    }
    uint32_t code = size == 1 ? lead : lead & (0x7fu >> size);
    for (size_t i = 1; i < size; i++) {
        code = code << 6 | ((uint8_t)text[i] & 0x3fu);
    }
    return (character){code, size, !is_control(code)};
}

/* How many leading bytes are printable ASCII, as nearly all are. */
static size_t plain_prefix(const char *text, size_t size) {
    size_t length = 0;
    while (length < size && text[length] >= ' ' && text[length] <= '~') {
        length++;
    }
    return length;
}

size_t cli_put_escaped(twi_writer *writer, const char *text, size_t size) {
    size_t width = plain_prefix(text, size);
    twi_put(writer, text, width);
    for (size_t at = width; at < size;) {
        character next = first_character(text + at, size - at);
        size_t before = writer->bytes->size;
        if (next.is_safe) {
            twi_put(writer, text + at, next.size);
            int columns = next.size == 1 ? 1 : wcwidth((wchar_t)next.code);
            width += columns < 0 ? 1 : (size_t)columns;
        } else {
            twi_print(writer, next.code == '\n' ? "\\n" : "\\u%04x", next.code);
            width += writer->bytes->size - before;
        }
        at += next.size;
    }
    return width;
}

void cli_print_escaped(FILE *stream, const char *text, size_t size) {
    size_t printed = 0;
    for (size_t at = plain_prefix(text, size); at < size;) {
        character next = first_character(text + at, size - at);
        if (!next.is_safe && next.code != '\n' && next.code != '\t') {
            fwrite(text + printed, 1, at - printed, stream);
            fprintf(stream, "\\u%04x", next.code);
            printed = at + next.size;
        }
        at += next.size;
    }
    fwrite(text + printed, 1, size - printed, stream);
}

static void print_line(FILE *stream, const char *format, va_list arguments) {
    char line[4 * TW_MAX_ERROR];
    vsnprintf(line, sizeof line, format, arguments);
    cli_print_escaped(stream, line, strlen(line));
    fputc('\n', stream);
}

void cli_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, format, arguments);
    va_end(arguments);
}

void cli_warn(const char *format, ...) {
    fflush(stdout);
    fputs("tickwood: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, format, arguments);
    va_end(arguments);
}

tw_status cli_finish_line(twi_writer *writer) {
    twi_put_u8(writer, '\n');
    if (writer->status == TW_OK) {
        cli_print_escaped(stdout, (const char *)writer->bytes->data, writer->bytes->size);
    }
    tw_bytes_free(writer->bytes);
    return writer->status;
}

void cli_print_data(const char *text, size_t size, bool is_terminal) {
    if (is_terminal) {
        cli_print_escaped(stdout, text, size);
    } else {
        fwrite(text, 1, size, stdout);
    }
}

tw_status cli_check_output(void) {
    return ferror(stdout) ? tw_fail(TW_IO, "cannot write standard output: %s", strerror(errno))
                          : TW_OK;
}

bool cli_is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

int cli_terminal_width(FILE *stream) {
    struct winsize window;
    return ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}
