// Baked by shoal. Each pass sets a few macros and includes a layer.
Shader "Hidden/Shoal/{{title}}"
{
    Properties
    {
{{properties}}    }
    SubShader
    {
        Tags { "Queue" = "Overlay" "IgnoreProjector" = "True" "ForceNoShadowCasting" = "True" "DisableBatching" = "True" "PreviewType" = "Plane" "VRCFallback" = "Hidden" }
        Cull Off
        ZWrite Off
        ZTest Always
        Blend Off

        CGINCLUDE
        #pragma target 5.0
        #pragma vertex vertex_main
        #pragma fragment fragment_main
        #define CUSTOM_TEXTURE {{custom}}
        #define TARGET_SIZE float2({{width}}, {{height}})
        ENDCG
{{passes}}    }
}
