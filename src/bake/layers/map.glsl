// A layer that is only its fused formula.

Block layer_block(int sheet, int y, int x)
{
    return unpack_block(splat(0.0));
}
