/* A line chart in Braille characters, each of which is two dots wide and four high. */
#include "cli/chart.h"

#include <math.h>

#include "cli/terminal.h"

enum { HEIGHT = 6, MOST_WIDTH = 64, LEAST_WIDTH = 16, LABEL_WIDTH = 11 };

typedef struct chart {
    const char *column;
    uint8_t cells[HEIGHT][MOST_WIDTH];
    int width;
    bool has_points;
    long long first, last; /* ticks */
    double low, high;
    int last_x, last_y; /* -1 after a missing value, which breaks the line */
} chart;

typedef TWI_ARRAY(chart) chart_list;

static tw_status measure(const json_t *row, void *context) {
    const chart_list *charts = context;
    for (chart *plot = charts->items; plot < charts->items + charts->count; plot++) {
        const json_t *value = json_object_get(row, plot->column);
        if (json_is_number(value)) {
            plot->last = cli_integer(row, "tick");
            plot->first = plot->has_points ? plot->first : plot->last;
            plot->has_points = true;
            plot->low = fmin(plot->low, json_number_value(value));
            plot->high = fmax(plot->high, json_number_value(value));
        }
    }
    return TW_OK;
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

static tw_status draw(const json_t *row, void *context) {
    const chart_list *charts = context;
    for (chart *plot = charts->items; plot < charts->items + charts->count; plot++) {
        const json_t *value = json_object_get(row, plot->column);
        if (!json_is_number(value)) {
            plot->last_x = -1;
            continue;
        }
        int x = place((double)cli_integer(row, "tick"), (double)plot->first, (double)plot->last,
                      2 * plot->width);
        int y = place(json_number_value(value), plot->low, plot->high, 4 * HEIGHT);
        bool is_joined = plot->last_x >= 0;
        draw_line(plot, is_joined ? plot->last_x : x, is_joined ? plot->last_y : y, x, y);
        plot->last_x = x;
        plot->last_y = y;
    }
    return TW_OK;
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

static void print_chart(const chart *plot) {
    cli_say("\n%*s  %s", LABEL_WIDTH, "", plot->column);
    for (int line = 0; line < HEIGHT; line++) {
        print_line(plot, line);
    }
    printf("%*s  %-*lld%*lld\n", LABEL_WIDTH, "tick", plot->width / 2, plot->first,
           plot->width - plot->width / 2, plot->last);
}

static tw_status print_all(chart_list *charts, const cli_row_source *rows, const json_t *columns) {
    int room = cli_terminal_width(stdout) - LABEL_WIDTH - 3;
    TW_TRY(TWI_RESERVE(NULL, charts, json_array_size(columns)));
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *column = json_string_value(json_array_get(columns, i));
        if (strcmp(column, "tick") != 0) {
            charts->items[charts->count++] =
                (chart){.column = column,
                        .width = (int)fmin(fmax(room, LEAST_WIDTH), MOST_WIDTH),
                        .low = INFINITY,
                        .high = -INFINITY,
                        .last_x = -1};
        }
    }
    TW_TRY(rows->each(rows->user, measure, charts));
    TW_TRY(rows->each(rows->user, draw, charts));
    for (size_t i = 0; i < charts->count; i++) {
        if (charts->items[i].first < charts->items[i].last) {
            print_chart(&charts->items[i]);
        }
    }
    return TW_OK;
}

tw_status cli_print_charts(const cli_row_source *rows, const json_t *columns) {
    chart_list charts = {0};
    tw_status status = print_all(&charts, rows, columns);
    TWI_ARRAY_FREE(NULL, &charts);
    return status;
}
