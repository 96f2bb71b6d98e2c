mri:
  # One brain from the test data of TractoR, by Jon Clayden (GPL-2).
  brain:
    address: https://raw.githubusercontent.com/tractor/tractor/0c4ae2e49a3b99b3d02aac2bfb2cb264ae394c29/tests/data/session/tractor/diffusion/
    sha256:
      dti_FA.nii.gz: bbe0be91b72edc4d970707ae18f5d1e16fe7e9cf641f2517e6384f5c09160d93
      dti_MD.nii.gz: 02ee7f622db8c855f6a91bc48983e1b32d94bdd609e45e16c3a1b8f0ff869200
      dti_eigvec1.nii.gz: 29c6e08efe2ff1c2bb9ba4a45d393541a836e4ba34b1836db6e1e2c33d94d650
