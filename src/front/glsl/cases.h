/* Very long switches, which cases.c cuts up for glslang. */
#ifndef SHOAL_FRONT_GLSL_CASES_H
#define SHOAL_FRONT_GLSL_CASES_H

#include "front/glsl/parser.h"

typedef struct {
    uint32_t first, last; /* its tokens, with the colon */
    int32_t value;
    bool is_default, may_cut;
} CaseLabel;

typedef struct OpenSwitch {
    uint32_t keyword, opening; /* the tokens `switch` and `{` */
    uint32_t scope, symbol_count;
    LIST(CaseLabel) labels;
    bool is_odd; /* a label is out of place, or its value is not known here */
} OpenSwitch;

/* Call each just after the last token of its subject. `default` has no value. */
void cases_note_label(Parser *p, uint32_t first, const Expression *value);
void cases_cut(Parser *p, OpenSwitch *open);

#endif
