--- !u!28 &2800000
Texture2D:
  m_ObjectHideFlags: 0
  m_Name: {{name}}
  serializedVersion: 2
  m_Width: {{width}}
  m_Height: {{height}}
  m_CompleteImageSize: {{bytes}}
  m_TextureFormat: 20
  m_MipCount: 1
  m_IsReadable: 0
  m_ImageCount: 1
  m_TextureDimension: 2
  m_TextureSettings:
    serializedVersion: 2
    m_FilterMode: 0
    m_Aniso: 0
    m_MipBias: 0
    m_WrapU: 1
    m_WrapV: 1
    m_WrapW: 1
  m_LightmapFormat: 0
  m_ColorSpace: 0
  image data: {{bytes}}
  _typelessdata: {{data}}
  m_StreamData:
    offset: 0
    size: 0
    path:
