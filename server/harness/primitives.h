/* What a harness may call. The native runtime and the core's lowering each define all of it.
   This text is put before preprocessed code, so it holds no directive.
   Each draw takes the next value of the tape. A site says what the value is for. */

_Bool __disprove_bool(unsigned site);
signed char __disprove_i8(unsigned site);
unsigned char __disprove_u8(unsigned site);
short __disprove_i16(unsigned site);
unsigned short __disprove_u16(unsigned site);
int __disprove_i32(unsigned site);
unsigned __disprove_u32(unsigned site);
long long __disprove_i64(unsigned site);
unsigned long long __disprove_u64(unsigned site);
float __disprove_f32(unsigned site);
double __disprove_f64(unsigned site);

/* Draws one of 0 to `most`, such as which value of an enum. Every one of them is possible. */
unsigned __disprove_choice(unsigned site, unsigned most);

/* Draws a size from 0 to `most`. A unit that uses it is capped, so a prover may allow fewer. */
unsigned __disprove_length(unsigned site, unsigned most);

/* Takes the value that was just drawn. A native run moves it into the range, on the tape too.
   A proof leaves it as it is, so an assumption must follow. */
long long __disprove_fit(long long value, long long least, long long most);

/* Ends the run quietly unless the condition holds. */
void __disprove_assume(int condition);

/* A failure: a call of reach_error(), or a broken contract. */
void __disprove_fail(const char *what);

/* A zeroed heap block of exactly this size. It is never NULL, even for no bytes. */
void *__disprove_block(unsigned long size);

/* The same, but a proof may not count on its being zero. */
void *__disprove_unset_block(unsigned long size);
/* A zeroed one whose size is our guess: running off its end is a fault of the harness. */
void *__disprove_guessed_block(unsigned long size);

/* 1, except in a proof. */
int __disprove_is_replayed(void);

/* These only tell the native runtime what is going on. */
void __disprove_tag(const void *block, unsigned tag);
void __disprove_in_entry(int inside);
void __disprove_stub_called(unsigned stub);
void __disprove_standard_input(const char *bytes, unsigned long size);

/* Starts an empty outside world. Its draws have four sites in a row, and its contents up to `longest` bytes. */
void __disprove_world(unsigned first_site, unsigned longest, int descriptors_are_files);
/* A FILE * and a descriptor of that world, which give these bytes. No proof gets past them. */
void *__disprove_stream(const char *bytes, unsigned long size);
int __disprove_descriptor(const char *bytes, unsigned long size);
