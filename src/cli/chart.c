/* A line chart in Braille characters, each of which is two dots wide and four high. */
#include "cli/chart.h"

#include <math.h>

#include "cli/rows.h"
#include "cli/terminal.h"

enum { HEIGHT = 6, MOST_WIDTH = 64, LEAST_WIDTH = 16, LABEL_WIDTH = 11 };

typedef struct chart {
    uint8_t cells[HEIGHT][MOST_WIDTH];
    int width;
    long long first, last; /* ticks */
    double low, high;
} chart;

static bool measure(chart *plot, const json_t *rows, const char *column) {
    size_t i, points = 0;
    const json_t *row;
    json_array_foreach(rows, i, row) {
        const json_t *value = json_object_get(row, column);
        if (json_is_number(value)) {
            plot->last = cli_integer(row, "tick");
            plot->first = points++ ? plot->first : plot->last;
            plot->low = fmin(plot->low, json_number_value(value));
            plot->high = fmax(plot->high, json_number_value(value));
        }
    }
    return plot->first < plot->last;
}

/* Where a value lies between two others, in dots. Halving keeps the differences finite. */
static int place(double value, double low, double high, int dots) {
    double share = high / 2 > low / 2 ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
    return (int)lround(fmin(fmax(share, 0), 1) * (dots - 1));
}

static void set_dot(chart *plot, int x, int y) {
    static const uint8_t bits[4][2] = {{0x40, 0x80}, {0x04, 0x20}, {0x02, 0x10}, {0x01, 0x08}};
    plot->cells[HEIGHT - 1 - y / 4][x / 2] |= bits[y % 4][x % 2];
}

static void draw_line(chart *plot, int x0, int y0, int x1, int y1) {
    int steps = (int)fmax(fmax(abs(x1 - x0), abs(y1 - y0)), 1);
    for (int i = 0; i <= steps; i++) {
        set_dot(plot, x0 + (x1 - x0) * i / steps, y0 + (y1 - y0) * i / steps);
    }
}

static void draw(chart *plot, const json_t *rows, const char *column) {
    int last_x = -1, last_y = -1; /* a missing value breaks the line */
    size_t i;
    const json_t *row;
    json_array_foreach(rows, i, row) {
        const json_t *value = json_object_get(row, column);
        if (!json_is_number(value)) {
            last_x = -1;
            continue;
        }
        int x = place((double)cli_integer(row, "tick"), (double)plot->first, (double)plot->last,
                      2 * plot->width);
        int y = place(json_number_value(value), plot->low, plot->high, 4 * HEIGHT);
        draw_line(plot, last_x < 0 ? x : last_x, last_x < 0 ? y : last_y, x, y);
        last_x = x;
        last_y = y;
    }
}

static void print_line(const chart *plot, int line) {
    if (line == 0 || line == HEIGHT - 1) {
        printf("%*.5g |", LABEL_WIDTH, line == 0 ? plot->high : plot->low);
    } else {
        printf("%*s |", LABEL_WIDTH, "");
    }
    for (int x = 0; x < plot->width; x++) {
        uint8_t dots = plot->cells[line][x]; /* U+2800 + dots, in UTF-8 */
        printf(dots ? "\xe2%c%c" : " ", 0xa0 | dots >> 6, 0x80 | (dots & 0x3f));
    }
    putchar('\n');
}

void cli_print_chart(const json_t *rows, const char *column) {
    int room = cli_terminal_width(stdout) - LABEL_WIDTH - 3;
    chart plot = {.width = (int)fmin(fmax(room, LEAST_WIDTH), MOST_WIDTH),
                  .low = INFINITY,
                  .high = -INFINITY};
    if (!measure(&plot, rows, column)) {
        return;
    }
    draw(&plot, rows, column);
    cli_say("\n%*s  %s", LABEL_WIDTH, "", column);
    for (int line = 0; line < HEIGHT; line++) {
        print_line(&plot, line);
    }
    printf("%*s  %-*lld%*lld\n", LABEL_WIDTH, "tick", plot.width / 2, plot.first,
           plot.width - plot.width / 2, plot.last);
}
