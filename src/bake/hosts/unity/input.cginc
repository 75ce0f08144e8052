Texture2D<float4> _Input{{number}};
float4 fetch_input_{{number}}(int2 texel) { return _Input{{number}}.Load(int3(texel, 0)); }
