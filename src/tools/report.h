/* A report on standard output, as text for people or as JSON, from the same calls: sections that
 * hold fields and tables. */
#ifndef WEFT_TOOLS_REPORT_H
#define WEFT_TOOLS_REPORT_H

#include "weft/base.h"

enum report_type {
    REPORT_NOTHING,
    REPORT_TEXT,
    REPORT_FLAG,
    REPORT_NUMBER,
    REPORT_BYTES, /* a number that people see with a unit */
    REPORT_DECIMAL
};

struct report_value {
    enum report_type type;
    union {
        const char *text;
        uint64_t number;
        double decimal;
    };
};

#define NOTHING ((struct report_value){.type = REPORT_NOTHING})
#define TEXT(value) ((struct report_value){.type = REPORT_TEXT, .text = (value)})
#define FLAG(value) ((struct report_value){.type = REPORT_FLAG, .number = (value)})
#define NUMBER(value) ((struct report_value){.type = REPORT_NUMBER, .number = (value)})
#define BYTES(value) ((struct report_value){.type = REPORT_BYTES, .number = (value)})
#define DECIMAL(value) ((struct report_value){.type = REPORT_DECIMAL, .decimal = (value)})

/* A key is for JSON and a label for people. What has no label appears only in JSON. */
struct report_column {
    const char *key;
    const char *label;
    int width;
};

void report_begin(bool as_json);
void report_section(const char *key, const char *label);
void report_field(const char *key, const char *label, struct report_value value);
/* The columns end with a NULL key, and outlive the rows. Each row has a value for each. */
void report_table(const char *key, const struct report_column *columns);
void report_row(const struct report_value *values);
/* False if the output could not be written. */
bool report_end(void);

#endif
