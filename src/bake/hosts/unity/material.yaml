--- !u!21 &2100000
Material:
  serializedVersion: 6
  m_ObjectHideFlags: 0
  m_Name: {{name}}
  m_Shader: {{shader}}
  m_CustomRenderQueue: -1
  m_SavedProperties:
    serializedVersion: 3
    m_Floats: []
    m_Colors: []
    m_TexEnvs:
