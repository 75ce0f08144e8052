// The frame of a self-checking shader, which defines test(). A pixel is pure green when every CHECK held;
// otherwise its red is the line of the first that did not.
//
// test() runs three times, with a zero that is a constant, a uniform, and different code for each pixel.
// Adding it to an operand sends one check through the folder, the scalar code and the vector code.

int failedLine = 0, checksMade = 0;
int X, Y;  // the pixel

void check(bool holds, int line) {
    checksMade++;
    if (!holds && failedLine == 0) failedLine = line;
}

#define CHECK(condition) check(condition, __LINE__)
#define NEAR(value, expected) check(abs((value) - (expected)) < 1e-5, __LINE__)

void test(float zero);

void mainImage(out vec4 color, in vec2 pixel) {
    X = int(pixel.x);
    Y = int(pixel.y);
    test(0.0);
    test(floor(fract(iTime)));
    test(floor(fract(pixel.x * pixel.y)));
    color = vec4(failedLine, failedLine == 0 && checksMade > 0, 0, 1);
}
