void mainImage(out vec4 color, vec2 p) {
    float sum = 0.0;
    for (int i = 1; i <= 3; i++) sum += sqrt(p.x * float(i));
    color = vec4(p / iResolution.xy, sum / 32.0, 1) + iTime / 8.0;
}
