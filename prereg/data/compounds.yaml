# Eight files of nouns from the 2025 edition of Open English WordNet (CC BY 4.0), which derives from Princeton WordNet.
noun.act:
  url: https://raw.githubusercontent.com/globalwordnet/english-wordnet/dc343f2683279ecbb13fab4e2fd778d7b162d287/src/yaml/noun.act.yaml
  sha256: 7072653fc940511beea7ea73a1ca7845172946088f4805553a721477e3867818
noun.artifact:
  url: https://raw.githubusercontent.com/globalwordnet/english-wordnet/dc343f2683279ecbb13fab4e2fd778d7b162d287/src/yaml/noun.artifact.yaml
  sha256: 1a09ce8b27cd9c91ac9ec0944fd0326c5f26574db1ecdfaa6a5bc2c1e617cf96
noun.body:
  url: https://raw.githubusercontent.com/globalwordnet/english-wordnet/dc343f2683279ecbb13fab4e2fd778d7b162d287/src/yaml/noun.body.yaml
  sha256: 1a764c95bf274c244bc4044c4866e215b4fe9a8aaf60d6eac9a016eb3d3832cc
noun.communication:
  url: https://raw.githubusercontent.com/globalwordnet/english-wordnet/dc343f2683279ecbb13fab4e2fd778d7b162d287/src/yaml/noun.communication.yaml
  sha256: 01e0327b757d51bb16473ecd15a5abaa21c833c5e5c92253c4ab52d90ae8ae0d
noun.food:
  url: https://raw.githubusercontent.com/globalwordnet/english-wordnet/dc343f2683279ecbb13fab4e2fd778d7b162d287/src/yaml/noun.food.yaml
  sha256: 280089ff57ea13e53581c10e10812f4c08afda4639023e65f4e84770ae75e6c7
noun.person:
  url: https://raw.githubusercontent.com/globalwordnet/english-wordnet/dc343f2683279ecbb13fab4e2fd778d7b162d287/src/yaml/noun.person.yaml
  sha256: f00a116b752f83d2e837e864d26e0173181dae065c76f0053e30010f5f204e0c
noun.state:
  url: https://raw.githubusercontent.com/globalwordnet/english-wordnet/dc343f2683279ecbb13fab4e2fd778d7b162d287/src/yaml/noun.state.yaml
  sha256: eb0c6194cfd8f8905efd3e2fbcdb4793701fbbaf790ba0b9499f47061ceaf70a
noun.substance:
  url: https://raw.githubusercontent.com/globalwordnet/english-wordnet/dc343f2683279ecbb13fab4e2fd778d7b162d287/src/yaml/noun.substance.yaml
  sha256: 811435e2a317cebcd132a8f6126c1761880e2ecd94bde80a06bc8ff7cd33b81c
# sentence-transformers/all-MiniLM-L6-v2 (Apache 2.0).
config.json:
  url: https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41/config.json
  sha256: 953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41
tokenizer.json:
  url: https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41/tokenizer.json
  sha256: be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037
model.safetensors:
  url: https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41/model.safetensors
  sha256: 53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db
