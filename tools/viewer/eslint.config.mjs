import js from '@eslint/js';

export default [
  js.configs.recommended,
  {
    files: ['*.js'],
    languageOptions: {sourceType: 'script'},
    rules: {
      'eqeqeq': 'error',
      'max-len': ['error', 100],
      'no-eval': 'error',
      // Text from a graph must never become markup.
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'write'].map((property) => ({property})),
      ],
      // The scripts share one scope, so it is tsc that finds undefined names.
      'no-undef': 'off',
      'no-unused-vars': ['error', {vars: 'local'}],
      'no-var': 'error',
      'prefer-const': 'error',
      'quotes': ['error', 'single'],
      'semi': 'error',
    },
  },
];
