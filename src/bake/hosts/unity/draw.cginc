// Runs shade() on DRAWN_ROWS rows of the target from FIRST_DRAWN_ROW, numbered as Load numbers them.

float4 place_corner(float2 corner)
{
    float2 position = float2(corner.x, (FIRST_DRAWN_ROW + corner.y * DRAWN_ROWS) / TARGET_SIZE.y) * 2.0 - 1.0;
#if UNITY_UV_STARTS_AT_TOP
    position.y = -position.y;
#endif
    return float4(position, 0.5, 1.0);
}

#if CUSTOM_TEXTURE

// Unity draws an update zone as six vertices with no attributes. The zone's own rectangle is not used.
float4 vertex_main(uint id : SV_VertexID) : SV_Position
{
    uint corner = id % 6u;
    return place_corner(float2((0x32u >> corner) & 1u, (0x2Cu >> corner) & 1u));
}

#else

// For every camera but its own, the quad collapses to a point.
float4 vertex_main(float2 uv : TEXCOORD0) : SV_Position
{
    float3 origin = mul(unity_ObjectToWorld, float4(0.0, 0.0, 0.0, 1.0)).xyz;
    bool is_own = unity_OrthoParams.w == 1.0 && distance(_ScreenParams.xy, TARGET_SIZE) < 0.5 &&
                  distance(_WorldSpaceCameraPos, origin) < 0.002;
    return place_corner(is_own ? uv : float2(0.0, 0.0));
}

#endif

float4 fragment_main(float4 position : SV_Position) : SV_Target
{
    return shade(int2(position.xy));
}
