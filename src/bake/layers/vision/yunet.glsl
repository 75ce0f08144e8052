// YuNet gives four tensors for each of three grids: the probability of a face, objectness, a box and five key
// points. The points are the face's right eye, left eye, nose, and right and left corners of the mouth.

int of_grid(Cell cell, int fine, int middle, int coarse)
{
    return cell.grid == 0 ? fine : cell.grid == 1 ? middle : coarse;
}

vec2 candidate_score(int candidate)
{
    Cell cell = cell_of(candidate);
    float face = buffer_float(of_grid(cell, CLS_8, CLS_16, CLS_32), cell.index);
    float objectness = buffer_float(of_grid(cell, OBJ_8, OBJ_16, OBJ_32), cell.index);
    return vec2(sqrt(clamp(face, 0.0, 1.0) * clamp(objectness, 0.0, 1.0)), 0.0);
}

vec4 candidate_box(int candidate)
{
    Cell cell = cell_of(candidate);
    return decode_box(cell, buffer_texel(of_grid(cell, BBOX_8, BBOX_16, BBOX_32) + cell.index));
}

vec2 candidate_point(int candidate, int number)
{
    Cell cell = cell_of(candidate);
    int address = of_grid(cell, KPS_8, KPS_16, KPS_32);
    int index = (cell.index * KEY_POINTS + number) * 2;
    return (cell.corner + vec2(buffer_float(address, index), buffer_float(address, index + 1))) * cell.stride;
}
