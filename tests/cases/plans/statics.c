static int constraint_count;
static int level;
static char *arena;
static char storage[8];

void attach(void) { arena = storage; }
void add_constraint(void) { constraint_count++; }
void raise_level(void) { level++; }
int first(void) { return arena[0]; }
int constraints(void) { return constraint_count; }
int shadows_level(int x) { int level = x; return level; }
int ticket(void) { static int next; return next++; }
