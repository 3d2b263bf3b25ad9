/* Lays a report out as text or JSON. */
#include "tools/report.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#define LABEL_WIDTH 22

static struct {
    bool as_json;
    bool has_section;
    bool needs_comma;
    const struct report_column *columns; /* of the open table */
    size_t rows;
} report;

/* JSON must be UTF-8, which a path or an interface's name need not be. */
static void print_json_text(const char *text)
{
    putchar('"');
    for (const char *end = text + strlen(text); text < end;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text, (size_t)(end - text), &(mbstate_t){0});
        if (length > 4 || character > 0x10ffff) {
            fputs("\\ufffd", stdout);
            length = 1;
        } else if (character == '"' || character == '\\') {
            printf("\\%c", *text);
        } else if (character < ' ') {
            printf("\\u%04x", (unsigned)character);
        } else {
            fwrite(text, 1, length, stdout);
        }
        text += length;
    }
    putchar('"');
}

static void print_json_value(struct report_value value)
{
    if (value.type == REPORT_TEXT) {
        print_json_text(value.text);
    } else if (value.type == REPORT_FLAG) {
        fputs(value.number != 0 ? "true" : "false", stdout);
    } else if (value.type == REPORT_NUMBER || value.type == REPORT_BYTES) {
        printf("%" PRIu64, value.number);
    } else if (value.type == REPORT_DECIMAL && isfinite(value.decimal)) {
        printf("%.6g", value.decimal);
    } else {
        fputs("null", stdout);
    }
}

static int print_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; bytes != 0 && bytes % WEFT_KIB == 0 && unit + 1 < WEFT_COUNT_OF(units); unit++) {
        bytes /= WEFT_KIB;
    }
    return printf("%" PRIu64 " %s", bytes, units[unit]);
}

/* Returns the width printed. */
static int print_text_value(struct report_value value)
{
    switch (value.type) {
    case REPORT_TEXT:
        return printf("%s", *value.text != '\0' ? value.text : "-");
    case REPORT_FLAG:
        return printf("%s", value.number != 0 ? "yes" : "no");
    case REPORT_NUMBER:
        return printf("%" PRIu64, value.number);
    case REPORT_BYTES:
        return print_bytes(value.number);
    case REPORT_DECIMAL:
        return printf("%.1f", value.decimal);
    default:
        return printf("-");
    }
}

static void begin_json_line(int indent)
{
    printf("%s\n%*s", report.needs_comma ? "," : "", indent, "");
    report.needs_comma = true;
}

static void close_table(void)
{
    if (report.as_json && report.columns != NULL) {
        printf("\n    ]");
        report.needs_comma = true;
    }
    report.columns = NULL;
}

static void close_section(void)
{
    close_table();
    if (report.has_section) {
        fputs(report.as_json ? "\n  }" : "\n", stdout);
        report.needs_comma = true;
    }
}

void report_begin(bool as_json)
{
    report.as_json = as_json;
    if (as_json) {
        setlocale(LC_CTYPE, "C.UTF-8");
        putchar('{');
    }
}

void report_section(const char *key, const char *label)
{
    close_section();
    report.has_section = true;
    if (report.as_json) {
        begin_json_line(2);
        printf("\"%s\": {", key);
        report.needs_comma = false;
    } else {
        puts(label);
    }
}

void report_field(const char *key, const char *label, struct report_value value)
{
    close_table();
    if (report.as_json) {
        begin_json_line(4);
        printf("\"%s\": ", key);
        print_json_value(value);
    } else if (label != NULL && value.type != REPORT_NOTHING) {
        printf("  %-*s ", LABEL_WIDTH, label);
        print_text_value(value);
        putchar('\n');
    }
}

void report_table(const char *key, const struct report_column *columns)
{
    close_table();
    report.columns = columns;
    report.rows = 0;
    if (report.as_json) {
        begin_json_line(4);
        printf("\"%s\": [", key);
        report.needs_comma = false;
    }
}

/* With no values it prints the heading. */
static void print_text_row(const struct report_value *values)
{
    int padding = 2;
    for (size_t index = 0; report.columns[index].key != NULL; index++) {
        const struct report_column *column = &report.columns[index];
        if (column->label != NULL) {
            printf("%*s", padding, "");
            int width = print_text_value(values != NULL ? values[index] : TEXT(column->label));
            padding = 1 + (width < column->width ? column->width - width : 0);
        }
    }
    putchar('\n');
}

void report_row(const struct report_value *values)
{
    if (!report.as_json) {
        if (report.rows++ == 0) {
            print_text_row(NULL);
        }
        print_text_row(values);
        return;
    }
    begin_json_line(6);
    for (size_t index = 0; report.columns[index].key != NULL; index++) {
        printf("%s\"%s\": ", index == 0 ? "{" : ", ", report.columns[index].key);
        print_json_value(values[index]);
    }
    putchar('}');
}

bool report_end(void)
{
    if (report.as_json) {
        close_section();
        puts("\n}");
    }
    return fflush(stdout) == 0 && !ferror(stdout);
}
