struct point { int x, width; unsigned flag : 1; };
struct opaque;
int area(int width, int height);

void wrong(struct point point, struct point *pointer, struct opaque *opaque, const int fixed, int counter) {
    countr++; // error: did you mean 'counter'?
    point.widht = 1; // error: did you mean 'width'?
    pointer.x = 1; // error: did you mean to use '->'?
    opaque->x = 1; // error: 'struct opaque' is incomplete
    opaque++; // error: arithmetic on a pointer to incomplete type
    fixed = 2; // error: cannot assign to variable 'fixed'
    counter + 1 = 2; // error: not assignable
    counter = point; // error: assigning to 'int' from 'struct point'
    counter = 1.5 % 2; // error: invalid operands to binary '%' ('double' and 'int')
    counter = *counter; // error: cannot dereference 'int'
    counter = counter[0]; // error: not an array
    counter = (int)point; // error: cannot cast
    counter = sizeof point.flag; // error: a bit-field
    counter = counter ? point : 1; // error: incompatible operand types
    counter = _Generic(1.0, int: 1); // error: compatible with 'double'
    area(1); // error: too few arguments
    area(1, 2, 3); // error: too many arguments
    counter(); // error: is not a function
    if (point) {} // error: a condition must be
}
