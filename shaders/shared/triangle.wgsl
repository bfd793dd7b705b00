// The row and column of an entry in a lower triangle, counted row by row.
fn triangle_place(index: u32) -> vec2u {
    var row = u32(sqrt(f32(2u * index)));
    // The root is the row or one more, give or take rounding.
    row += u32((row + 1u) * (row + 2u) / 2u <= index);
    row -= u32(row * (row + 1u) / 2u > index);
    return vec2u(row, index - row * (row + 1u) / 2u);
}
