int twice = 1;
int twice = 2; // error: redefinition of 'twice'
long twice; // error: conflicting types for 'twice'
int shared(void);
static int shared(void); // error: static declaration of 'shared' follows
typedef int number;
typedef long number; // error: typedef redefinition
struct tag { int a, a; int b : 33; int c[]; int d; }; // error: duplicate member 'a' // error: wider than the 32 bits // error: flexible array
union tag *mixed; // error: another kind of tag
struct self { struct self inner; }; // error: incomplete type
struct never never; // error: incomplete type 'struct never'
int negative[-1]; // error: is negative
int runtime[twice]; // error: must be an integer constant expression
char huge[1u << 31]; // error: too large
int computed = twice; // error: not a compile-time constant
int designated[2] = {[2] = 1}; // error: outside the bounds
int excess[1] = {1, 2}; // warning: excess elements
char text[2] = "abc"; // warning: string is too long
int wide[] = "abc"; // error: cannot initialize an array
_Alignas(3) int odd; // error: power of two
_Static_assert(sizeof(int) == 2, "small int"); // error: static assertion failed: small int
int array(void)[2]; // error: cannot return
int dangling(void) __attribute__((alias("nothing"))); // error: must be defined in this file
