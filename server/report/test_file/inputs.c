// INPUTS lists what the functions that are defined here return, in order. After that they return 0.
static const long double *disprove_input, *disprove_inputs_end;

static long double next_input(void) { return disprove_input == disprove_inputs_end ? 0 : *disprove_input++; }

#undef INPUTS
#define INPUTS(...) \
    static const long double disprove_inputs[] = {__VA_ARGS__}; \
    disprove_input = disprove_inputs; \
    disprove_inputs_end = disprove_inputs + sizeof disprove_inputs / sizeof *disprove_inputs
