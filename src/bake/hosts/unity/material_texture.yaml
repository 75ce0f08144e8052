    - {{property}}:
        m_Texture: {{texture}}
        m_Scale: {x: 1, y: 1}
        m_Offset: {x: 0, y: 0}
