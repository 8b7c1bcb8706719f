#define DISPROVE_WORLD(name) disprove_world_##name
#define DISPROVE_WORLD_NAME(name) "disprove_world_" #name
// Sends the code's own calls of a function to the model.
#define DISPROVE_STAND_IN(name) \
    __asm__(".globl " #name "\n.hidden " #name "\n.set " #name ", disprove_world_" #name)
